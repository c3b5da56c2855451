holdfast_program(watches watches.c ../conformance/fixture.c ../conformance/events/loop.c)
target_include_directories(watches PRIVATE ../conformance)
target_link_libraries(watches PRIVATE test_main)
