code:
	ret
zero:
one:
pointer:
named:
each_thread:
two:
