holdfast_program(kubernetes_crowd crowd.c ../conformance/fixture.c)
target_include_directories(kubernetes_crowd PRIVATE ../conformance)
target_link_libraries(kubernetes_crowd PRIVATE test_main)
