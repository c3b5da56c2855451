# ThreadSanitizer would find nothing here, since all simulated threads share one real one.
if(HOLDFAST_STATIC OR CMAKE_C_FLAGS MATCHES "sanitize=thread")
  return()
endif()

# The library's own objects, with the calls that os/replace.h lists redirected to the simulator.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS os/replace.h)
file(STRINGS os/replace.h wraps REGEX "^REPLACE")
list(TRANSFORM wraps REPLACE "^REPLACE\\((.*)\\).*" "-Wl,--wrap=\\1")
add_library(sim_glue OBJECT core/pthread_create.c)
holdfast_target(sim_glue)
target_include_directories(sim_glue PRIVATE .)
set(left_out "dir/([.]/)?(data|net|store/loader|store/tls_settings)")
set(objects "$<FILTER:$<TARGET_OBJECTS:holdfast_core>,EXCLUDE,${left_out}>"
  "$<TARGET_OBJECTS:sim_glue>")
set(link_options ${wraps} -Wl,-z,relro,-z,now,-Bsymbolic)
add_library(sim_core SHARED ${objects})
add_dependencies(sim_core holdfast_core sim_glue)
set_target_properties(sim_core PROPERTIES LINKER_LANGUAGE C)
target_link_options(sim_core PRIVATE ${link_options})

# For the broken cores, which replace a few of the objects.
file(GENERATE OUTPUT link.txt CONTENT "${objects};${link_options}")

file(GLOB sources CONFIGURE_DEPENDS *.c app/*.c check/*.c os/*.c store/*.c)
add_executable(sim ${sources})
holdfast_internal(sim)
target_include_directories(sim PRIVATE .)
set_target_properties(sim PROPERTIES ENABLE_EXPORTS ON)
# A failed check jumps between stacks, which a fortified longjmp() may refuse.
target_compile_options(sim PRIVATE -U_FORTIFY_SOURCE)
# With the new tags, LD_LIBRARY_PATH can name a broken core.
target_link_options(sim PRIVATE LINKER:--enable-new-dtags)
target_link_libraries(sim PRIVATE sim_core)
