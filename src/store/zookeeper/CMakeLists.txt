if(NOT "zookeeper" IN_LIST HOLDFAST_STORES)
  return()
endif()

find_path(HOLDFAST_ZOOKEEPER_DIR zookeeper/zookeeper.h)
find_library(HOLDFAST_ZOOKEEPER_LIBRARY zookeeper_mt)
if(HOLDFAST_ZOOKEEPER_DIR)
  # Container nodes came with 3.5.
  file(STRINGS ${HOLDFAST_ZOOKEEPER_DIR}/zookeeper/zookeeper.h containers REGEX ZOO_CONTAINER)
endif()
if(NOT HOLDFAST_ZOOKEEPER_LIBRARY OR NOT containers)
  holdfast_left_out("the ZooKeeper store" "libzookeeper-mt-dev 3.5 or later")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
holdfast_module(zookeeper SYMBOL hfi_driver_zookeeper SOURCES ${sources}
  LIBRARIES ${HOLDFAST_ZOOKEEPER_LIBRARY})
target_compile_definitions(holdfast_zookeeper PRIVATE THREADED)
target_include_directories(holdfast_zookeeper SYSTEM PRIVATE ${HOLDFAST_ZOOKEEPER_DIR})
