calls:
	str	x30, [sp, #-16]!
	adrp	x3, :got:memcpy
	ldr	x3, [x3, :got_lo12:memcpy]
	blr	x3
	bl	near
	adrp	x0, :got:far
	ldr	x0, [x0, :got_lo12:far]
	blr	x0
	ldr	x30, [sp], #16
	ret
jumps:
	adrp	x17, :got:far
	ldr	x17, [x17, :got_lo12:far]
	br	x17
