; flags -mattr=+fix-cortex-a53-835769
define i64 @parted(ptr %p, i64 %a, i64 %b, i64 %c) {
  load volatile i64, ptr %p
  %product = mul i64 %a, %b
  %sum = add i64 %product, %c
  ret i64 %sum
}

define i64 @across_blocks(ptr %p, i64 %a, i64 %b, i64 %c, i1 %stores) {
entry:
  br i1 %stores, label %store, label %sum
store:
  store volatile i64 %a, ptr %p
  br label %sum
sum:
  %product = mul i64 %a, %b
  %difference = sub i64 %c, %product
  ret i64 %difference
}

define i64 @a_product_is_safe(ptr %p, i64 %a, i64 %b) {
  load volatile i64, ptr %p
  %product = mul i64 %a, %b
  ret i64 %product
}

define i32 @so_are_32_bits(ptr %p, i32 %a, i32 %b, i32 %c) {
  load volatile i64, ptr %p
  %product = mul i32 %a, %b
  %sum = add i32 %product, %c
  ret i32 %sum
}
