holdfast_program(redis_threads threads.c)
holdfast_program(redis_loop loop.c)
