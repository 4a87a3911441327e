parted:
	ldr	x0, [x0]
	nop
	madd	x0, x1, x2, x3
	ret
across_blocks:
	tbz	w4, #0, .LBB1_0
	str	x1, [x0]
	nop
	msub	x0, x1, x2, x3
	ret
.LBB1_0:
	msub	x0, x1, x2, x3
	ret
a_product_is_safe:
	ldr	x0, [x0]
	mul	x0, x1, x2
	ret
so_are_32_bits:
	ldr	x0, [x0]
	madd	w0, w1, w2, w3
	ret
