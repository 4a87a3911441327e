; refused `llvm.powi` with double and i64

define double @power(double %x, i64 %n) {
  %r = call double @llvm.powi(double %x, i64 %n)
  ret double %r
}
