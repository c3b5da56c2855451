pkg_check_modules(JANSSON IMPORTED_TARGET jansson)
if(NOT JANSSON_FOUND)
  message(FATAL_ERROR "The command needs jansson: install libjansson-dev, or set HOLDFAST_CLI=OFF")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
holdfast_program(holdfast_cli ${sources})
target_include_directories(holdfast_cli PRIVATE .)
target_link_libraries(holdfast_cli PRIVATE PkgConfig::JANSSON)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(holdfast_cli PROPERTIES OUTPUT_NAME holdfast
  INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS holdfast_cli RUNTIME COMPONENT cli)
