has_the_constant:
	brk	#3
	ret
still_jumps:
	sub	w0, w0, #1
	b	still_jumps
stays_unguarded:
	sub	sp, sp, #32
	str	x30, [sp, #16]
	mov	x0, sp
	bl	use
	ldr	x30, [sp, #16]
	add	sp, sp, #32
	ret
becomes_strong:
	sub	sp, sp, #32
	str	x30, [sp, #16]
	adrp	x0, :got:__stack_chk_guard
	ldr	x0, [x0, :got_lo12:__stack_chk_guard]
	ldr	x0, [x0]
	str	x0, [sp, #8]
	add	x0, sp, #4
	bl	use
	adrp	x0, :got:__stack_chk_guard
	ldr	x0, [x0, :got_lo12:__stack_chk_guard]
	ldr	x0, [x0]
	ldr	x1, [sp, #8]
	cmp	x0, x1
	b.ne	.LBB4_0
	ldr	x30, [sp, #16]
	add	sp, sp, #32
	ret
.LBB4_0:
	bl	__stack_chk_fail
probed:
	str	x30, [sp, #-16]!
	sub	x16, sp, #2, lsl #12
	sub	x16, x16, #816
	sub	sp, sp, #1, lsl #12
	cmp	sp, x16, uxtx
	b.ls	#12
	str	xzr, [sp]
	b	#-16
	mov	sp, x16
	ldr	xzr, [sp]
	mov	x0, sp
	bl	use
	add	sp, sp, #2, lsl #12
	add	sp, sp, #816
	ldr	x30, [sp], #16
	ret
keeps_the_call:
	str	x30, [sp, #-16]!
	bl	probed
	ldr	x30, [sp], #16
	ret
named:
	ret
gives_the_address:
	adrp	x0, named
	add	x0, x0, :lo12:named
	ret
