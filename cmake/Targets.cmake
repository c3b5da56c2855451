# How the project's targets are made. The build tree has the shape of an installation (bin/, lib/,
# lib/holdfast/), so the library finds its modules the same way in both.

function(holdfast_target target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11
    C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    # For large inode numbers, and dates past 2038. The public headers use neither off_t nor time_t.
    target_compile_definitions(${target} PRIVATE _FILE_OFFSET_BITS=64 _TIME_BITS=64)
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wvla -Wformat-security
    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
    $<$<BOOL:${HOLDFAST_WERROR}>:-Werror>)
endfunction()

# A program that uses the public API alone.
function(holdfast_program target)
  add_executable(${target} ${ARGN})
  holdfast_target(${target})
  target_link_libraries(${target} PRIVATE holdfast Threads::Threads)
endfunction()

# Lets a target include the private headers, such as "base/clock.h".
function(holdfast_internal target)
  holdfast_target(${target})
  target_compile_options(${target} PRIVATE -fexceptions) # for HFI_CLEANUP
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${HOLDFAST_UTHASH_DIR})
endfunction()

# To leave room for a later path, CMake would add an empty one, which means the current folder.
function(holdfast_one_rpath target)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# holdfast_module(NAME SYMBOL symbol SOURCES ... LIBRARIES ...) makes the target holdfast_NAME: a
# loadable module that exports `symbol`, or in a static build a part of the library.
function(holdfast_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" SYMBOL "SOURCES;LIBRARIES")
  set(target holdfast_${name})
  if(HOLDFAST_STATIC)
    add_library(${target} OBJECT ${arg_SOURCES})
    holdfast_internal(${target})
    target_sources(holdfast PRIVATE $<TARGET_OBJECTS:${target}>)
    # By path, so that whoever links the installed library need not find the drivers again.
    foreach(library IN LISTS arg_LIBRARIES)
      if(TARGET ${library})
        get_target_property(library ${library} INTERFACE_LINK_LIBRARIES)
      endif()
      target_link_libraries(holdfast PRIVATE ${library})
      set_property(TARGET holdfast APPEND PROPERTY HOLDFAST_DRIVERS ${library})
    endforeach()
    set_property(TARGET holdfast APPEND PROPERTY HOLDFAST_LINKED "X(${arg_SYMBOL})")
  else()
    add_library(${target} MODULE ${arg_SOURCES})
    holdfast_internal(${target})
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/holdfast INSTALL_RPATH "$ORIGIN/..")
    holdfast_one_rpath(${target})
    target_link_libraries(${target} PRIVATE holdfast)
    install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/holdfast COMPONENT ${name})
  endif()
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} Threads::Threads)
endfunction()

function(holdfast_left_out what package)
  if(HOLDFAST_TESTS)
    message(FATAL_ERROR "The tests need ${what}: install ${package}")
  endif()
  message(STATUS "holdfast: leaving out ${what}; install ${package} to build it")
endfunction()

# Makes each file, such as claim.lua, a string literal for `#include "claim.lua.inc"`, and its
# SHA-1 another for `#include "claim.lua.sha1"`. Files may include each other; see Embed.cmake.
function(holdfast_embed target)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    get_filename_component(input ${file} ABSOLUTE)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_custom_command(OUTPUT ${output}.inc ${output}.sha1
      COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output}.inc -DOUTPUT_SHA1=${output}.sha1
              -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
      DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake VERBATIM)
    target_sources(${target} PRIVATE ${output}.inc)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
