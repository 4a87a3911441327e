; refused the module flag 'Code Model' with the value "4" is not supported
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"Code Model", i32 4}
