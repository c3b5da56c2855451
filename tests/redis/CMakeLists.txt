holdfast_program(poppers poppers.c)
