# sql_store(NAME PKG_CONFIG_NAME PACKAGE) makes a module of the shared layer and the folder NAME.
function(sql_store name library package)
  if(NOT name IN_LIST HOLDFAST_STORES)
    return()
  endif()
  pkg_check_modules(HOLDFAST_${name} QUIET IMPORTED_TARGET GLOBAL ${library})
  if(NOT HOLDFAST_${name}_FOUND)
    holdfast_left_out("the ${name} store" ${package})
    return()
  endif()

  if(NOT TARGET holdfast_sql)
    file(GLOB shared CONFIGURE_DEPENDS *.c collections/*.c peers/*.c rows/*.c tasks/*.c)
    file(GLOB routines CONFIGURE_DEPENDS routines/*.sql
      collections/*.sql peers/*.sql rows/*.sql tasks/*.sql)
    add_library(holdfast_sql OBJECT ${shared})
    holdfast_internal(holdfast_sql)
    holdfast_embed(holdfast_sql ${routines})
    if(HOLDFAST_STATIC)
      target_sources(holdfast PRIVATE $<TARGET_OBJECTS:holdfast_sql>)
    endif()
  endif()

  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  file(GLOB texts CONFIGURE_DEPENDS ${name}/*.sql)
  if(NOT HOLDFAST_STATIC)
    list(APPEND sources $<TARGET_OBJECTS:holdfast_sql>)
  endif()
  holdfast_module(${name} SYMBOL hfi_driver_${name} SOURCES ${sources}
    LIBRARIES PkgConfig::HOLDFAST_${name})
  holdfast_embed(holdfast_${name} ${texts})
  if(name STREQUAL sqlite) # it locks bytes far past 2 GiB, on 32-bit systems too
    target_compile_definitions(holdfast_sqlite PRIVATE _FILE_OFFSET_BITS=64)
  endif()
endfunction()

sql_store(sqlite sqlite3 libsqlite3-dev)
sql_store(postgres libpq libpq-dev)
sql_store(mysql libmariadb libmariadb-dev)
