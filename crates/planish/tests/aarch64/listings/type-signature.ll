; shows .p2align 4 .zero 8 .byte 254, 202, 5, 193, 1, 2, 3, 4 .p2align 4 .globl checked
define void @checked() align 16 !func_sanitize !0 {
  ret void
}

!0 = !{i32 -1056584962, i32 67305985}
