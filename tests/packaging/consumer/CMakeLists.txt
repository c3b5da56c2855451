cmake_minimum_required(VERSION 3.22)
project(consumer C)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(holdfast GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(holdfast)
else()
  find_package(holdfast 0.1 REQUIRED)
endif()

add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE holdfast::holdfast)
