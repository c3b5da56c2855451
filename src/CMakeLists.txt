find_path(HOLDFAST_UTHASH_DIR uthash.h)
if(NOT HOLDFAST_UTHASH_DIR)
  message(FATAL_ERROR "holdfast needs uthash: install uthash-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS base/*.c net/*.c store/*.c lock/*.c data/*.c)
add_library(holdfast_core OBJECT ${sources})
holdfast_internal(holdfast_core)
target_compile_definitions(holdfast_core PRIVATE $<$<BOOL:${HOLDFAST_TESTS}>:HFI_CHECKED>)

if(HOLDFAST_STATIC)
  add_library(holdfast STATIC $<TARGET_OBJECTS:holdfast_core>)
  target_compile_definitions(holdfast_core PRIVATE HFI_STATIC)
  target_include_directories(holdfast_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  file(GENERATE OUTPUT linked_modules.h CONTENT
    "#define HFI_LINKED_MODULES(X) $<JOIN:$<TARGET_PROPERTY:holdfast,HOLDFAST_LINKED>, >\n")
else()
  add_library(holdfast SHARED $<TARGET_OBJECTS:holdfast_core>)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/holdfast.map)
  set_target_properties(holdfast PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
    LINK_DEPENDS ${map})
  # nodelete: threads that have used the library run its code when they exit.
  target_link_options(holdfast PRIVATE LINKER:--version-script=${map} LINKER:-z,nodelete)
endif()
holdfast_target(holdfast)
add_library(holdfast::holdfast ALIAS holdfast)
target_include_directories(holdfast PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(holdfast PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB stores CONFIGURE_DEPENDS store/*/CMakeLists.txt)
foreach(store IN LISTS stores)
  get_filename_component(folder ${store} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
