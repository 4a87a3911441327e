keeps_nothing_alive:
	ret
