guards_bytes_in_a_struct:
	sub	sp, sp, #48
	str	x30, [sp, #32]
	adrp	x0, :got:__stack_chk_guard
	ldr	x0, [x0, :got_lo12:__stack_chk_guard]
	ldr	x0, [x0]
	str	x0, [sp, #16]
	add	x0, sp, #4
	bl	use
	adrp	x0, :got:__stack_chk_guard
	ldr	x0, [x0, :got_lo12:__stack_chk_guard]
	ldr	x0, [x0]
	ldr	x1, [sp, #16]
	cmp	x0, x1
	b.ne	.LBB0_0
	ldr	x30, [sp, #32]
	add	sp, sp, #48
	ret
.LBB0_0:
	bl	__stack_chk_fail
guards_a_count:
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	sub	sp, sp, #16
	adrp	x1, :got:__stack_chk_guard
	ldr	x1, [x1, :got_lo12:__stack_chk_guard]
	ldr	x1, [x1]
	stur	x1, [x29, #-16]
	mov	x1, sp
	sub	x0, x1, x0
	and	x0, x0, #0xfffffffffffffff0
	mov	sp, x0
	bl	use
	adrp	x0, :got:__stack_chk_guard
	ldr	x0, [x0, :got_lo12:__stack_chk_guard]
	ldr	x0, [x0]
	ldur	x1, [x29, #-16]
	cmp	x0, x1
	b.ne	.LBB5_0
	mov	sp, x29
	ldp	x29, x30, [sp], #16
	ret
.LBB5_0:
	bl	__stack_chk_fail
leaves_words:
	sub	sp, sp, #48
	str	x30, [sp, #32]
	mov	x0, sp
	bl	use
	ldr	x30, [sp, #32]
	add	sp, sp, #48
	ret
leaves_fewer_bytes:
	sub	sp, sp, #64
	str	x30, [sp, #48]
	mov	x0, sp
	bl	use
	ldr	x30, [sp, #48]
	add	sp, sp, #64
	ret
guards_an_address:
	sub	sp, sp, #32
	str	x30, [sp, #16]
	adrp	x0, :got:__stack_chk_guard
	ldr	x0, [x0, :got_lo12:__stack_chk_guard]
	ldr	x0, [x0]
	str	x0, [sp, #8]
	mov	x0, sp
	bl	use
	adrp	x0, :got:__stack_chk_guard
	ldr	x0, [x0, :got_lo12:__stack_chk_guard]
	ldr	x0, [x0]
	ldr	x1, [sp, #8]
	cmp	x0, x1
	b.ne	.LBB9_0
	ldr	x30, [sp, #16]
	add	sp, sp, #32
	ret
.LBB9_0:
	bl	__stack_chk_fail
leaves_a_plain_local:
	sub	sp, sp, #16
	str	x0, [sp]
	add	sp, sp, #16
	ret
guards_a_store_past_the_end:
	sub	sp, sp, #32
	str	x30, [sp, #16]
	adrp	x1, :got:__stack_chk_guard
	ldr	x1, [x1, :got_lo12:__stack_chk_guard]
	ldr	x2, [x1]
	str	x2, [sp, #8]
	str	x0, [sp]
	ldr	x0, [x1]
	ldr	x1, [sp, #8]
	cmp	x0, x1
	b.ne	.LBB12_0
	ldr	x30, [sp, #16]
	add	sp, sp, #32
	ret
.LBB12_0:
	bl	__stack_chk_fail
