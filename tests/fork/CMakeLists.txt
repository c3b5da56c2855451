holdfast_program(row_forker row_forker.c)
holdfast_program(fork_lookups lookups.c)
target_link_libraries(fork_lookups PRIVATE test_main)
set_target_properties(fork_lookups PROPERTIES ENABLE_EXPORTS ON)

holdfast_program(fork_children children.c ../conformance/fixture.c)
target_include_directories(fork_children PRIVATE ../conformance)
target_link_libraries(fork_children PRIVATE test_main)

holdfast_program(fork_gate gate.c ../conformance/fixture.c)
target_include_directories(fork_gate PRIVATE ../conformance)
target_link_libraries(fork_gate PRIVATE test_main)
set_target_properties(fork_gate PROPERTIES ENABLE_EXPORTS ON)

if(TARGET PkgConfig::HOLDFAST_sqlite)
  holdfast_program(fork_sqlite sqlite.c ../conformance/fixture.c)
  target_include_directories(fork_sqlite PRIVATE ../conformance)
  target_link_libraries(fork_sqlite PRIVATE test_main PkgConfig::HOLDFAST_sqlite)
endif()
