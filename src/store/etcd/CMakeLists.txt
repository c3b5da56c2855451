if(NOT etcd IN_LIST HOLDFAST_STORES)
  return()
endif()
pkg_check_modules(ETCD_DRIVERS QUIET IMPORTED_TARGET GLOBAL libnghttp2 libprotobuf-c)
find_program(HOLDFAST_PROTOC_C protoc-c)
if(NOT ETCD_DRIVERS_FOUND OR NOT HOLDFAST_PROTOC_C)
  holdfast_left_out("the etcd store" "libnghttp2-dev, libprotobuf-c-dev and protobuf-c-compiler")
  return()
endif()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/etcd.pb-c)
add_custom_command(OUTPUT ${generated}.c ${generated}.h
  COMMAND ${HOLDFAST_PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} etcd.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/wire DEPENDS wire/etcd.proto VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
holdfast_module(etcd SYMBOL hfi_driver_etcd SOURCES ${sources} ${generated}.c
  LIBRARIES PkgConfig::ETCD_DRIVERS)
target_include_directories(holdfast_etcd SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
