file(GLOB sources CONFIGURE_DEPENDS *.c)
holdfast_program(conformance ${sources})
target_link_libraries(conformance PRIVATE test_main)

file(GLOB sources CONFIGURE_DEPENDS events/*.c)
holdfast_program(conformance_events fixture.c ${sources})
target_include_directories(conformance_events PRIVATE .)
target_link_libraries(conformance_events PRIVATE test_main)

holdfast_program(conformance_amend fixture.c amend/amend.c)
target_include_directories(conformance_amend PRIVATE .)
target_link_libraries(conformance_amend PRIVATE test_main)

holdfast_program(conformance_detached fixture.c detached/detached.c)
target_include_directories(conformance_detached PRIVATE .)
target_link_libraries(conformance_detached PRIVATE test_main)
