holdfast_program(row_forker row_forker.c)
