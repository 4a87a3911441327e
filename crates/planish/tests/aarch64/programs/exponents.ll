; Exponents that are not `i32`, and what the C library has no routine for. The status has a bit for each wrong result.

@minus_three = global i8 -3
@huge = global i64 1099511627776
@tie = global double 2.5

define i32 @main() {
  %small = load volatile i8, ptr @minus_three
  %huge = load volatile i64, ptr @huge
  %wide = sext i8 %small to i128
  %x = load volatile double, ptr @tie
  %quad = fpext double %x to fp128

  %eighth = call double @llvm.ldexp(double 1.0, i8 %small)
  %wrong0 = fcmp une double %eighth, 0.125
  %infinity = call double @llvm.ldexp(double %x, i64 %huge)
  %wrong1 = fcmp une double %infinity, 0x7FF0000000000000
  %scaled = call fp128 @llvm.ldexp(fp128 %quad, i128 %wide)
  %scaled.double = fptrunc fp128 %scaled to double
  %wrong2 = fcmp une double %scaled.double, 0.3125
  %power = call float @llvm.powi(float -2.0, i8 %small)
  %wrong3 = fcmp une float %power, -0.125
  %square = call fp128 @llvm.powi(fp128 %quad, i64 2)
  %square.double = fptrunc fp128 %square to double
  %wrong4 = fcmp une double %square.double, 6.25
  %even = call i64 @llvm.lrint.i64.f128(fp128 %quad)
  %wrong5 = icmp ne i64 %even, 2
  %away = call i32 @llvm.lround.i32.f128(fp128 %quad)
  %wrong6 = icmp ne i32 %away, 3
  %both = call { fp128, fp128 } @llvm.sincos(fp128 %quad)
  %cosine = extractvalue { fp128, fp128 } %both, 1
  %alone = call fp128 @llvm.cos(fp128 %quad)
  %wrong7 = fcmp une fp128 %cosine, %alone

  %bits0 = insertelement <8 x i1> poison, i1 %wrong0, i32 0
  %bits1 = insertelement <8 x i1> %bits0, i1 %wrong1, i32 1
  %bits2 = insertelement <8 x i1> %bits1, i1 %wrong2, i32 2
  %bits3 = insertelement <8 x i1> %bits2, i1 %wrong3, i32 3
  %bits4 = insertelement <8 x i1> %bits3, i1 %wrong4, i32 4
  %bits5 = insertelement <8 x i1> %bits4, i1 %wrong5, i32 5
  %bits6 = insertelement <8 x i1> %bits5, i1 %wrong6, i32 6
  %bits7 = insertelement <8 x i1> %bits6, i1 %wrong7, i32 7
  %byte = bitcast <8 x i1> %bits7 to i8
  %status = zext i8 %byte to i32
  ret i32 %status
}
