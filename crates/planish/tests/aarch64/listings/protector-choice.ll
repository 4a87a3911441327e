; Only the functions whose names start with `guards` get a guard.
declare void @use(ptr)

define void @guards_bytes_in_a_struct(i64 %n) ssp {
  %a = alloca { i32, { [8 x i8] } }
  call void @use(ptr %a)
  ret void
}

define void @guards_a_count(i64 %n) ssp {
  %a = alloca i8, i64 %n
  call void @use(ptr %a)
  ret void
}

define void @leaves_words(i64 %n) ssp {
  %a = alloca [8 x i32]
  call void @use(ptr %a)
  ret void
}

define void @leaves_fewer_bytes(i64 %n) ssp "stack-protector-buffer-size"="40" {
  %a = alloca [39 x i8]
  call void @use(ptr %a)
  ret void
}

define void @guards_an_address(i64 %n) sspstrong {
  %a = alloca i32
  call void @use(ptr %a)
  ret void
}

define void @leaves_a_plain_local(i64 %n) sspstrong {
  %a = alloca i64
  store volatile i64 %n, ptr %a
  ret void
}

define void @guards_a_store_past_the_end(i64 %n) sspstrong {
  %a = alloca i32
  store volatile i64 %n, ptr %a
  ret void
}
