calls:
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	mov	x16, sp
	and	sp, x16, #0xffffffffffffffc0
	bl	callee
	mov	sp, x29
	ldp	x29, x30, [sp], #16
	ret
