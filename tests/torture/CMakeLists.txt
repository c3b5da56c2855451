file(GLOB sources CONFIGURE_DEPENDS worker/*.c)
holdfast_program(torture-worker ${sources})
target_link_libraries(torture-worker PRIVATE either_api)
