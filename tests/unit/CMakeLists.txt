# The core's objects are linked in, so that its hidden functions can be called.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(unit ${sources} $<TARGET_OBJECTS:holdfast_core>)
holdfast_internal(unit)
target_link_libraries(unit PRIVATE test_main Threads::Threads ${CMAKE_DL_LIBS})
