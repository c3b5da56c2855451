holdfast_program(once once.c)
target_link_libraries(once PRIVATE test_main)
holdfast_program(hop hop.c)
holdfast_program(own_label own_label.c)
