pkg_check_modules(JANSSON IMPORTED_TARGET jansson)
if(NOT JANSSON_FOUND)
  message(FATAL_ERROR "The command needs jansson: install libjansson-dev, or set HOLDFAST_CLI=OFF")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
holdfast_program(holdfast_cli ${sources})
target_include_directories(holdfast_cli PRIVATE .)
target_link_libraries(holdfast_cli PRIVATE PkgConfig::JANSSON)
# Binding once, before the forks, keeps the linker's pages out of the guard and the relay.
target_link_options(holdfast_cli PRIVATE LINKER:-z,now)
# musl takes the size of a thread's stack from here, and otherwise gives 128 KiB.
target_link_options(holdfast_cli PRIVATE LINKER:-z,stack-size=1048576)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(holdfast_cli PROPERTIES OUTPUT_NAME holdfast
  INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/../lib")
holdfast_one_rpath(holdfast_cli)
install(TARGETS holdfast_cli RUNTIME COMPONENT cli)

configure_file(${PROJECT_SOURCE_DIR}/man/holdfast.1 holdfast.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/holdfast.1
  DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT cli)

# Debian's zsh looks in vendor-completions under /usr, and in site-functions under /usr/local.
set(HOLDFAST_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING
  "Where to install the zsh completion")
install(FILES ${PROJECT_SOURCE_DIR}/completions/holdfast.bash RENAME holdfast
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT cli)
install(FILES ${PROJECT_SOURCE_DIR}/completions/_holdfast
  DESTINATION ${HOLDFAST_ZSH_DIR} COMPONENT cli)
