.Ltmp.0:
	mov	x0, #4660
.Ltmp.1:
