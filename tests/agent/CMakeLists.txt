holdfast_program(agent agent.c tasks.c)
target_link_libraries(agent PRIVATE either_api PkgConfig::JANSSON ${CMAKE_DL_LIBS})
