interposable:
	mov	w0, #2
	ret
labelled:
	nop
	ret
guarded:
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
	b.ne	.LBB3_0
	ldr	x30, [sp, #16]
	add	sp, sp, #32
	ret
.LBB3_0:
	bl	__stack_chk_fail
inlines_only_the_first:
	stp	x30, x19, [sp, #-16]!
	bl	interposable
	mov	x19, x0
	bl	labelled
	bl	labelled
	bl	guarded
	add	w0, w19, #1
	ldp	x30, x19, [sp], #16
	ret
