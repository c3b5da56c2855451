holdfast_program(row_agent row_agent.c)
target_link_libraries(row_agent PRIVATE PkgConfig::JANSSON)

holdfast_program(crowd_agent crowd_agent.c)
target_link_libraries(crowd_agent PRIVATE PkgConfig::JANSSON)

holdfast_program(sqlite_agent sqlite_agent.c)
target_link_libraries(sqlite_agent PRIVATE PkgConfig::JANSSON ${CMAKE_DL_LIBS})

holdfast_program(killed_queries killed_queries.c ../conformance/fixture.c)
target_include_directories(killed_queries PRIVATE ../conformance)
target_link_libraries(killed_queries PRIVATE test_main)

if(TARGET PkgConfig::HOLDFAST_sqlite)
  holdfast_program(wal_reset wal_reset.c)
  target_link_libraries(wal_reset PRIVATE PkgConfig::HOLDFAST_sqlite)
endif()

if(TARGET PkgConfig::HOLDFAST_postgres AND TARGET PkgConfig::HOLDFAST_mysql
   AND TARGET PkgConfig::HOLDFAST_sqlite)
  enable_language(CXX)
  holdfast_program(teller_agent teller_agent.c own_connection.c exceptions.cpp)
  target_compile_options(teller_agent PRIVATE -fexceptions)
  target_link_libraries(teller_agent PRIVATE PkgConfig::JANSSON PkgConfig::HOLDFAST_postgres
    PkgConfig::HOLDFAST_mysql PkgConfig::HOLDFAST_sqlite)

  holdfast_program(task_agent task_agent.c own_connection.c ../agent/tasks.c)
  target_link_libraries(task_agent PRIVATE PkgConfig::JANSSON PkgConfig::HOLDFAST_postgres
    PkgConfig::HOLDFAST_mysql PkgConfig::HOLDFAST_sqlite)
endif()
