enable_language(CXX)

# Without optimization, which would double the time to compile.
function(holdfast_cpp_target target standard)
  set_target_properties(${target} PROPERTIES CXX_STANDARD ${standard} CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -O0 -g1 $<$<COMPILE_LANGUAGE:CXX>:-Wconversion -pedantic>)
endfunction()

# One program of both standards, as a user's may be.
add_library(cpp20_tests OBJECT awaiting.cpp)
holdfast_target(cpp20_tests)
holdfast_cpp_target(cpp20_tests 20)
target_link_libraries(cpp20_tests PRIVATE test_main)

holdfast_program(cpp_tests blocking.cpp ../conformance/fixture.c)
holdfast_cpp_target(cpp_tests 17)
target_link_libraries(cpp_tests PRIVATE cpp20_tests test_main)

# This example is built here, so that only the tests need a C++ compiler.
find_path(HOLDFAST_ASIO_DIR asio.hpp)
if(NOT HOLDFAST_ASIO_DIR)
  holdfast_left_out("Asio" libasio-dev)
endif()
holdfast_program(jobs_asio ${PROJECT_SOURCE_DIR}/examples/jobs_asio.cpp)
holdfast_cpp_target(jobs_asio 20)
target_compile_options(jobs_asio PRIVATE -Wold-style-cast) # the headers must suit such a user
target_include_directories(jobs_asio SYSTEM PRIVATE ${HOLDFAST_ASIO_DIR})
# Asio 1.22 does not see that clang has standard coroutines.
target_compile_definitions(jobs_asio PRIVATE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
