cmake_minimum_required(VERSION 3.22)

file(STRINGS include/holdfast.h version_line REGEX "define HF_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(holdfast VERSION ${version} LANGUAGES C
  DESCRIPTION "Distributed locks for C programs and shell scripts")

option(HOLDFAST_STATIC "Build a static library with the stores linked in" OFF)
option(HOLDFAST_CLI "Build the holdfast command" ${PROJECT_IS_TOP_LEVEL})
option(HOLDFAST_TESTS "Build the tests; every store's driver is then required" OFF)
option(HOLDFAST_WERROR "Treat warnings as errors" OFF)
set(HOLDFAST_STORES "sqlite;redis;zookeeper;postgres;mysql" CACHE STRING
  "The stores to build, where their drivers are installed")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(src)
if(HOLDFAST_CLI)
  add_subdirectory(cli)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples)
endif()
if(HOLDFAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
