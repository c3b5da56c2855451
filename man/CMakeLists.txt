# Section 3 of the manual: the overview, and a page for each function, made from the headers.
configure_file(holdfast.3 holdfast.3 @ONLY)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h)
set(script ${PROJECT_SOURCE_DIR}/cmake/FunctionPages.cmake)
set(pages ${CMAKE_CURRENT_BINARY_DIR}/functions)
add_custom_command(OUTPUT functions.stamp
  COMMAND ${CMAKE_COMMAND} -DINCLUDE=${PROJECT_SOURCE_DIR}/include -DOUTPUT=${pages}
          -DVERSION=${PROJECT_VERSION} -P ${script}
  COMMAND ${CMAKE_COMMAND} -E touch functions.stamp
  DEPENDS ${headers} ${script} ${PROJECT_SOURCE_DIR}/cmake/ReadHeaders.cmake
  COMMENT "Writing the functions' man pages" VERBATIM)
add_custom_target(holdfast_man ALL DEPENDS functions.stamp)

install(FILES ${CMAKE_CURRENT_BINARY_DIR}/holdfast.3
  DESTINATION ${CMAKE_INSTALL_MANDIR}/man3 COMPONENT dev)
install(DIRECTORY ${pages}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man3 COMPONENT dev)
