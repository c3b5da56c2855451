# The Python package. In the build tree it is python/holdfast; in a wheel it also holds bin/ and
# lib/, in the shape of an installation.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/python/holdfast)

add_custom_command(OUTPUT native.c
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py native.c
  DEPENDS generate.py native.cdef VERBATIM)
add_library(holdfast_python MODULE native.c)
holdfast_target(holdfast_python)
target_include_directories(holdfast_python PRIVATE .)
target_link_libraries(holdfast_python PRIVATE holdfast Python::Module)
target_compile_options(holdfast_python PRIVATE -Wno-missing-prototypes) # of cffi's entry point
set_target_properties(holdfast_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  set_target_properties(holdfast_python PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS holdfast_python DESTINATION holdfast COMPONENT python)
  # A wheel cannot hold links, so the library goes under the one name that programs ask for.
  install(PROGRAMS $<TARGET_FILE:holdfast> RENAME $<TARGET_SONAME_FILE_NAME:holdfast>
    DESTINATION holdfast/lib COMPONENT python)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/holdfast DESTINATION holdfast/lib COMPONENT python)
  install(TARGETS holdfast_cli DESTINATION holdfast/bin COMPONENT python)
  install(PROGRAMS command.py RENAME holdfast DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB files CONFIGURE_DEPENDS holdfast/*.py* holdfast/py.typed)
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
