checked:
	ret
