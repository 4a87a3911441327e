; shows .section records,"awo",@progbits,late,unique,0
; shows .section records,"awoG",@progbits,f,f,comdat,unique,1
; shows .section .rodata,"ao",@progbits,0,unique,2
$f = comdat any
@of_variable = global i32 1, section "records", !associated !{ptr @late}
@of_function = global i32 2, section "records", comdat($f), !associated !{ptr @f}
@of_absent = unnamed_addr constant i32 3, !associated !{ptr @absent}
@late = private global i32 4, section "other"
@absent = external global i32

define void @f() comdat {
  ret void
}
