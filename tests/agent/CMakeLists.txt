holdfast_program(agent agent.c)
target_link_libraries(agent PRIVATE PkgConfig::JANSSON)
