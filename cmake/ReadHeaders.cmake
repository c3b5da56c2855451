# Reads the public C headers for FunctionPages.cmake. A header is a series of blocks with blank lines
# between them, and each block is a comment, some code, or a comment and the code that it describes.
#
# read_header(FOLDER HEADER) adds to these variables:
#
#   functions           every function's name
#   F_header            the header of the function F, such as holdfast/task.h
#   F_code, F_comment   its prototype and its comment
#   F_section           the latest comment before it that stands alone, such as a heading
#   HEADER_comment      the comment that opens the header
#   definitions         an id for each block of types or macros, which has ID_code and ID_comment
#   NAME_definition     the id of the block that defines the type, enumerator or macro NAME

# These characters have a meaning in CMake's lists, so others stand in for them until the end.
string(ASCII 1 SEMICOLON)
string(ASCII 2 OPEN_BRACKET)
string(ASCII 3 CLOSE_BRACKET)
string(ASCII 4 BACKSLASH)

set(PUBLIC_NAME "(hf|HF)_[A-Za-z0-9_]+")

# Splits `block` into `comment`, without its stars, and `code`.
function(split_block block)
  set(comment "")
  if(block MATCHES "^/\\* ")
    string(FIND "${block}" "*/" end)
    string(SUBSTRING "${block}" 0 ${end} comment)
    string(REGEX REPLACE "(^/|\n )\\* ?" "\n" comment "${comment}")
    string(STRIP "${comment}" comment)
    math(EXPR end "${end} + 2")
    string(SUBSTRING "${block}" ${end} -1 block)
  endif()
  string(STRIP "${block}" code)
  set(comment "${comment}" PARENT_SCOPE)
  set(code "${code}" PARENT_SCOPE)
endfunction()

function(read_blocks path)
  file(READ ${path} text)
  string(REGEX REPLACE " *\\\\\n *" " " text "${text}")
  string(REGEX REPLACE "/\\* clang-format o[nf]+ \\*/\n" "" text "${text}")
  string(REPLACE ";" "${SEMICOLON}" text "${text}")
  string(REPLACE "[" "${OPEN_BRACKET}" text "${text}")
  string(REPLACE "]" "${CLOSE_BRACKET}" text "${text}")
  string(REPLACE "\\" "${BACKSLASH}" text "${text}")
  # A blank line inside braces is followed by an indented one, and does not end the block.
  string(REGEX REPLACE "\n\n([^ ])" ";\\1" blocks "${text}")
  set(blocks "${blocks}" PARENT_SCOPE)
endfunction()

# The names that `code` defines.
function(defined_names code)
  string(REGEX REPLACE "/\\*([^*]|\\*[^/])*\\*/" "" code "${code}")
  set(before_name "#define |typedef [a-z]+ |typedef [a-z_ ]+\\(\\*")
  if(code MATCHES "^typedef enum")
    set(before_name " ")
  endif()
  string(REGEX MATCHALL "(${before_name})${PUBLIC_NAME}" names "${code}")
  string(REGEX REPLACE "[^;]*[ *]" "" names "${names}")
  set(names "${names}" PARENT_SCOPE)
endfunction()

macro(read_header folder header)
  read_blocks(${folder}/${header})
  list(POP_FRONT blocks opening)
  split_block("${opening}")
  set(${header}_comment "${comment}")
  set(section "")
  foreach(block IN LISTS blocks)
    split_block("${block}")
    string(REGEX MATCHALL "(HF_API|static inline) [a-z][^(]*\\([^)]*\\)" prototypes "${code}")
    if(code STREQUAL "")
      set(section "${comment}")
    elseif(prototypes)
      foreach(prototype IN LISTS prototypes)
        string(REGEX MATCH "([a-z0-9_]+)\\(" name "${prototype}")
        set(name ${CMAKE_MATCH_1})
        list(APPEND functions ${name})
        string(REGEX REPLACE "^HF_API " "" ${name}_code "${prototype}${SEMICOLON}")
        set(${name}_header ${header})
        set(${name}_comment "${comment}")
        set(${name}_section "${section}")
      endforeach()
    else()
      list(LENGTH definitions id)
      list(APPEND definitions ${id})
      set(${id}_code "${code}")
      set(${id}_comment "${comment}")
      defined_names("${code}")
      foreach(name IN LISTS names)
        set(${name}_definition ${id})
      endforeach()
    endif()
  endforeach()
endmacro()
