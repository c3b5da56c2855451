holdfast_program(redis_threads threads.c)
