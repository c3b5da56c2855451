file(GLOB sources CONFIGURE_DEPENDS *.c)
holdfast_program(collections ${sources} ../conformance/fixture.c)
target_include_directories(collections PRIVATE ../conformance)
target_link_libraries(collections PRIVATE test_main)
