file(GLOB sources CONFIGURE_DEPENDS *.c)
holdfast_program(conformance ${sources})
target_link_libraries(conformance PRIVATE test_main)
