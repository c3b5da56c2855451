# The main() of every C test program.
add_library(test_main STATIC main.c)
holdfast_target(test_main)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC holdfast PkgConfig::CMOCKA)

# A job's programs load it too, and they have no sanitizer.
add_library(wall_clock MODULE wall_clock.c)
holdfast_target(wall_clock)
target_compile_options(wall_clock PRIVATE -fno-sanitize=all)
target_link_options(wall_clock PRIVATE -fno-sanitize=all)
