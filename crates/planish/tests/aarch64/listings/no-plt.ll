; flags -relocation-model=pic
declare void @far() nonlazybind
declare hidden void @near() nonlazybind

define void @calls(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  call void @near()
  call void @far()
  ret void
}

define void @jumps() {
  tail call void @far()
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"RtLibUseGOT", i32 1}
