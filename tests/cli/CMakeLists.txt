holdfast_program(once once.c)
target_link_libraries(once PRIVATE test_main)

# The job's programs load it too, and they have no sanitizer.
add_library(wall_clock MODULE wall_clock.c)
holdfast_target(wall_clock)
target_compile_options(wall_clock PRIVATE -fno-sanitize=all)
target_link_options(wall_clock PRIVATE -fno-sanitize=all)
