# The main() of every C test program.
add_library(test_main STATIC main.c)
holdfast_target(test_main)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC either_api holdfast PkgConfig::CMOCKA)

# A job's programs load it too, and they have no sanitizer.
add_library(wall_clock MODULE wall_clock.c)
holdfast_target(wall_clock)
target_compile_options(wall_clock PRIVATE -fno-sanitize=all)
target_link_options(wall_clock PRIVATE -fno-sanitize=all)

add_library(either_api STATIC either_api.c through_events.c)
holdfast_target(either_api)
target_include_directories(either_api PUBLIC .)
target_link_libraries(either_api PUBLIC holdfast Threads::Threads)
