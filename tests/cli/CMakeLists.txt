holdfast_program(once once.c)
target_link_libraries(once PRIVATE test_main)
holdfast_program(hop hop.c)
