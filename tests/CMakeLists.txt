pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# pytest starts the servers and runs every C test too.
add_test(NAME all COMMAND ${PROJECT_SOURCE_DIR}/scripts/test)
set_tests_properties(all PROPERTIES ENVIRONMENT HOLDFAST_BUILD=${PROJECT_BINARY_DIR})
