; refused buffered printf
!llvm.printf.fmts = !{!0}
!0 = !{!"0:0:1,%d"}
