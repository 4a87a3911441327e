sees_the_modules_names:
	add	x0, x0, #24
	ret
aligns:
	str	wzr, [x0]
	nop
	nop
	nop
	yield
	wfe
	ret
.Ltmp.2:
