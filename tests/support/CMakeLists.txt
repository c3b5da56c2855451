# The main() of every C test program.
add_library(test_main STATIC main.c)
holdfast_target(test_main)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC holdfast PkgConfig::CMOCKA)
