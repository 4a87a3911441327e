f:
	ret
late:
of_variable:
of_function:
of_absent:
