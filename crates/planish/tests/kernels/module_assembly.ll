; The module's assembly defines a table, and a name and a macro for a statement whose slow path is in a subsection.
; lanes 2
; buffer i32 0*2 -> 117 119
module asm ".set BONUS, 100"
module asm ".macro grow register"
module asm "s_add_u32 \5Cregister, \5Cregister, BONUS"
module asm ".endm"
module asm ".rodata"
module asm ".p2align 2"
module asm "table: .irpc digit, 79"
module asm ".long \5Cdigit"
module asm ".endr"

@table = external hidden addrspace(4) constant [2 x i32]

define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %entry = getelementptr i32, ptr addrspace(4) @table, i32 %lane
  %digit = load i32, ptr addrspace(4) %entry
  %bonus = call i32 asm "s_mov_b32 $0, 0\0As_branch 1f\0A.subsection 1\0A1: grow $0\0As_branch 2f\0A.previous\0A2: s_add_u32 $0, $0, 10", "=s,~{scc}"()
  %sum = add i32 %digit, %bonus
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %slot
  ret void
}
