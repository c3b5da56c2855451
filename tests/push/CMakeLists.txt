holdfast_program(push_follower follower.c)
