first:
	ret
second:
	ret
zero:
