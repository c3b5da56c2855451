holdfast_program(row_forker row_forker.c)
holdfast_program(fork_lookups lookups.c)
target_link_libraries(fork_lookups PRIVATE test_main)
set_target_properties(fork_lookups PROPERTIES ENABLE_EXPORTS ON)
