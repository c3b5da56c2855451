holdfast_program(torture-worker worker/calls.c worker/job.c worker/main.c worker/mix.c)
