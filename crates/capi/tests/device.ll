; The kernels of device.c.
@total = protected addrspace(1) global i32 100

; Adds step.amount to the total and to each element of the array that table[step.row] points at.
define amdgpu_kernel void @add(ptr addrspace(1) %table, { i8, i32 } %step) !dbg !3 {
  %row = extractvalue { i8, i32 } %step, 0
  %amount = extractvalue { i8, i32 } %step, 1
  %entry = getelementptr ptr addrspace(1), ptr addrspace(1) %table, i8 %row
  %array = load ptr addrspace(1), ptr addrspace(1) %entry
  %before = atomicrmw add ptr addrspace(1) @total, i32 %amount monotonic
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %array, i32 %lane
  %old = load i32, ptr addrspace(1) %at, !dbg !4
  %new = add i32 %old, %amount
  store i32 %new, ptr addrspace(1) %at, !dbg !4
  ret void
}

define amdgpu_kernel void @race(ptr addrspace(1) %cell) {
  %old = load volatile i32, ptr addrspace(1) %cell
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %cell
  ret void
}

define amdgpu_kernel void @spin(ptr addrspace(1) %cell) {
  br label %again
again:
  store volatile i32 1, ptr addrspace(1) %cell
  br label %again
}

; One lane prints "hi" through the first packet of the hostcall buffer.
define amdgpu_kernel void @greet() {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %slot = getelementptr i8, ptr addrspace(4) %hidden, i32 80
  %buffer = load ptr addrspace(1), ptr addrspace(4) %slot
  %words = load volatile <6 x i64>, ptr addrspace(1) %buffer, align 8
  %headers = extractelement <6 x i64> %words, i32 0
  %payloads = extractelement <6 x i64> %words, i32 1
  %mask = extractelement <6 x i64> %words, i32 5
  %header = inttoptr i64 %headers to ptr addrspace(1)
  %payload = inttoptr i64 %payloads to ptr addrspace(1)
  store <3 x i64> <i64 0, i64 1, i64 u0x100000002>, ptr addrspace(1) %header, align 8
  store <3 x i64> <i64 67, i64 0, i64 u0x0a6968>, ptr addrspace(1) %payload, align 8
  %ready = getelementptr i8, ptr addrspace(1) %buffer, i32 32
  %packet = add i64 %mask, 1
  store atomic i64 %packet, ptr addrspace(1) %ready release, align 8
  %control = getelementptr i8, ptr addrspace(1) %header, i32 20
  br label %wait
wait:
  %busy = load atomic i32, ptr addrspace(1) %control acquire, align 4
  %done = icmp eq i32 %busy, 0
  br i1 %done, label %end, label %wait
end:
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "add.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "add", file: !1, line: 10, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 12, scope: !3)
