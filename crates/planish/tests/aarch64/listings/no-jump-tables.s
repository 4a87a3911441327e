pick:
	cmp	w0, #4
	b.lo	.LBB0_3
	cmp	w0, #6
	b.lo	.LBB0_1
	b.eq	.LBB0_5
	cmp	w0, #7
	b.eq	.LBB0_4
	cmp	w0, #8
	b.ne	.LBB0_7
.LBB0_0:
	mov	w0, #10
	b	use
.LBB0_1:
	cmp	w0, #4
	b.eq	.LBB0_0
	cmp	w0, #5
	b.ne	.LBB0_7
.LBB0_2:
	mov	w0, #11
	b	use
.LBB0_3:
	cmp	w0, #2
	b.lo	.LBB0_6
	b.eq	.LBB0_5
	cmp	w0, #3
	b.ne	.LBB0_7
.LBB0_4:
	mov	w0, #13
	b	use
.LBB0_5:
	mov	w0, #12
	b	use
.LBB0_6:
	cbz	w0, .LBB0_0
	cmp	w0, #1
	b.eq	.LBB0_2
.LBB0_7:
	ret
