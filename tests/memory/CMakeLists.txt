holdfast_program(allocations allocations.c failing.c)
target_link_libraries(allocations PRIVATE test_main)
set_target_properties(allocations PROPERTIES ENABLE_EXPORTS ON)
# These run before a sanitizer has started.
set_source_files_properties(failing.c PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fno-builtin")
