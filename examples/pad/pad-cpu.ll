; pad.ll for a CPU, where i is an argument.
target triple = "aarch64-linux-gnu"

define void @pad(ptr %x, ptr %y, i32 %n, i32 %i) {
entry:
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %fetch, label %join
fetch:
  %from = getelementptr inbounds float, ptr %x, i32 %i
  %element = load float, ptr %from
  %twice = fmul float %element, 2.0
  br label %join
join:
  %value = phi float [ %twice, %fetch ], [ 0.0, %entry ]
  %to = getelementptr inbounds float, ptr %y, i32 %i
  store float %value, ptr %to
  ret void
}
