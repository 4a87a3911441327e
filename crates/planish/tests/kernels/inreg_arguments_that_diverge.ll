; The call is repeated for each set of arguments. Lanes 0 and 2 pass a NaN, which is unequal to itself.
; lanes 4
; buffer i32 0x7fc00000 0x100 0x7fc00000 0x301 -> 0x7fc00004 0x207 0x7fc0000a 0x610
; vgprs 24
define i32 @sum(float inreg %f, i1 inreg %c, i8 inreg %b, <3 x i16> inreg %v, <2 x ptr addrspace(3)> inreg %p, { i64, half } inreg %s) noinline {
  %f.bits = bitcast float %f to i32
  %c.word = zext i1 %c to i32
  %b.word = zext i8 %b to i32
  %v.last = extractelement <3 x i16> %v, i32 2
  %v.word = zext i16 %v.last to i32
  %p.last = extractelement <2 x ptr addrspace(3)> %p, i32 1
  %p.word = ptrtoint ptr addrspace(3) %p.last to i32
  %s.long = extractvalue { i64, half } %s, 0
  %s.high = lshr i64 %s.long, 32
  %s.word = trunc i64 %s.high to i32
  %1 = add i32 %f.bits, %c.word
  %2 = add i32 %1, %b.word
  %3 = add i32 %2, %v.word
  %4 = add i32 %3, %p.word
  %5 = add i32 %4, %s.word
  ret i32 %5
}

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %word = load i32, ptr addrspace(1) %at
  %f = bitcast i32 %word to float
  %c = trunc i32 %word to i1
  %b = trunc i32 %lane to i8
  %half = trunc i32 %word to i16
  %v = insertelement <3 x i16> poison, i16 %half, i32 2
  %next = add i32 %lane, 4
  %pointer = inttoptr i32 %next to ptr addrspace(3)
  %p = insertelement <2 x ptr addrspace(3)> poison, ptr addrspace(3) %pointer, i32 1
  %long = zext i32 %lane to i64
  %high = shl i64 %long, 32
  %s = insertvalue { i64, half } poison, i64 %high, 0
  %r = call i32 @sum(float inreg %f, i1 inreg %c, i8 inreg %b, <3 x i16> inreg %v, <2 x ptr addrspace(3)> inreg %p, { i64, half } inreg %s)
  store i32 %r, ptr addrspace(1) %at
  ret void
}
