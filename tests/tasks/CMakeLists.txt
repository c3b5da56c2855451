file(GLOB sources CONFIGURE_DEPENDS *.c)
holdfast_program(tasks ${sources} ../conformance/fixture.c ../conformance/events/loop.c)
target_include_directories(tasks PRIVATE ../conformance ../conformance/events)
target_link_libraries(tasks PRIVATE test_main)
