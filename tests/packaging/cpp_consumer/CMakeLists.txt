cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
find_package(holdfast 0.3 REQUIRED)

add_library(orders SHARED orders.cpp)
target_link_libraries(orders PUBLIC holdfast::holdfast)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE orders)
