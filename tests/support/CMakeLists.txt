# The main() of every C test program.
add_library(test_main STATIC main.c)
holdfast_target(test_main)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC either_api holdfast PkgConfig::CMOCKA)

# A library for LD_PRELOAD. A job's programs load it too, and they have no sanitizer.
function(holdfast_preload name)
  add_library(${name} MODULE ${name}.c)
  holdfast_target(${name})
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS} ${ARGN})
endfunction()

holdfast_preload(wall_clock)
holdfast_preload(hosts_file)
holdfast_preload(short_minutes)

add_library(either_api STATIC either_api.c through_events.c)
holdfast_target(either_api)
target_include_directories(either_api PUBLIC .)
target_link_libraries(either_api PUBLIC holdfast Threads::Threads)
