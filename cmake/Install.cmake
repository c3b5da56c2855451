# Every installed path is found relative to another, so the tree works from any prefix.
install(TARGETS holdfast EXPORT holdfast
  LIBRARY COMPONENT library NAMELINK_COMPONENT dev
  ARCHIVE COMPONENT dev)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT dev)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT library)

file(RELATIVE_PATH pc_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(HOLDFAST_STATIC)
  get_property(drivers TARGET holdfast PROPERTY HOLDFAST_DRIVERS)
  list(JOIN drivers " " drivers)
  set(pc_static_libs " ${drivers} -pthread -ldl")
endif()
configure_file(cmake/holdfast.pc.in holdfast.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/holdfast.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT dev)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/holdfast)
write_basic_package_version_file(holdfast-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT holdfast NAMESPACE holdfast:: FILE holdfast-targets.cmake
  DESTINATION ${package_folder} COMPONENT dev)
install(FILES cmake/holdfast-config.cmake ${PROJECT_BINARY_DIR}/holdfast-config-version.cmake
  DESTINATION ${package_folder} COMPONENT dev)
