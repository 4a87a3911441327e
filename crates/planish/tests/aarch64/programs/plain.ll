; Needs no front end. The status is 0, or has a bit for each wrong result. Inputs are volatile, so that nothing folds.

@ten = global i64 10
@squares = constant [5 x i16] [i16 0, i16 1, i16 4, i16 9, i16 -16]

; The two phis form a parallel copy.
define i64 @fibonacci(i64 %n) noinline {
entry:
  br label %loop
loop:
  %left = phi i64 [ %n, %entry ], [ %fewer, %loop ]
  %a = phi i64 [ 0, %entry ], [ %b, %loop ]
  %b = phi i64 [ 1, %entry ], [ %sum, %loop ]
  %sum = add i64 %a, %b
  %fewer = sub i64 %left, 1
  %done = icmp eq i64 %left, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %a
}

; A value lives across the call.
define i128 @factorial(i128 %n) noinline {
  %done = icmp eq i128 %n, 0
  br i1 %done, label %one, label %more
one:
  ret i128 1
more:
  %fewer = sub i128 %n, 1
  %rest = call i128 @factorial(i128 %fewer)
  %product = mul i128 %rest, %n
  ret i128 %product
}

; The last two arguments are on the stack.
define i64 @difference([8 x i64] %unused, i8 %small, i64 %large) noinline {
  %wide = sext i8 %small to i64
  %result = sub i64 %large, %wide
  ret i64 %result
}

define i32 @choose(i64 %key) noinline {
entry:
  switch i64 %key, label %exit [ i64 7, label %a  i64 8, label %b  i64 9, label %a  i64 10, label %c  i64 12, label %b ]
a:
  br label %exit
b:
  br label %exit
c:
  %index = sub i64 %key, 6
  %at = getelementptr i16, ptr @squares, i64 %index
  %short = load i16, ptr %at
  %loaded = sext i16 %short to i32
  br label %exit
exit:
  %result = phi i32 [ 0, %entry ], [ 1, %a ], [ 2, %b ], [ %loaded, %c ]
  ret i32 %result
}

define i32 @main() {
  %ten = load volatile i64, ptr @ten
  %fibonacci = call i64 @fibonacci(i64 %ten)
  %wrong0 = icmp ne i64 %fibonacci, 55

  %wide = zext i64 %ten to i128
  %thirty = mul i128 %wide, 3
  %factorial = call i128 @factorial(i128 %thirty)
  %wrong1 = icmp ne i128 %factorial, 265252859812191058636308480000000

  %difference = call i64 @difference([8 x i64] zeroinitializer, i8 -3, i64 %ten)
  %wrong2 = icmp ne i64 %difference, 13

  %chosen = call i32 @choose(i64 %ten)
  %wrong3 = icmp ne i32 %chosen, -16

  %float = sitofp i64 %ten to float
  %lanes = insertelement <4 x float> splat (float 2.0), float %float, i32 2
  %scaled = fdiv <4 x float> %lanes, <float 1.0, float 2.0, float 4.0, float 8.0>
  %total = call float @llvm.vector.reduce.fadd(float 0.0, <4 x float> %scaled)
  %wrong4 = fcmp une float %total, 5.75

  %bits0 = insertelement <8 x i1> zeroinitializer, i1 %wrong0, i32 0
  %bits1 = insertelement <8 x i1> %bits0, i1 %wrong1, i32 1
  %bits2 = insertelement <8 x i1> %bits1, i1 %wrong2, i32 2
  %bits3 = insertelement <8 x i1> %bits2, i1 %wrong3, i32 3
  %bits4 = insertelement <8 x i1> %bits3, i1 %wrong4, i32 4
  %byte = bitcast <8 x i1> %bits4 to i8
  %status = zext i8 %byte to i32
  ret i32 %status
}
