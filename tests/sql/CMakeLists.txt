holdfast_program(row_agent row_agent.c)
target_link_libraries(row_agent PRIVATE PkgConfig::JANSSON)
