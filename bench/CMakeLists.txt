pkg_check_modules(BENCH_HIREDIS REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(BENCH_LIBPQ REQUIRED IMPORTED_TARGET libpq)

add_library(bench_common OBJECT c/bench.c c/waits.c)
holdfast_target(bench_common)
target_link_libraries(bench_common PRIVATE holdfast)

function(bench_program name)
  holdfast_program(bench-${name} c/${name}.c ${ARGN})
  target_link_libraries(bench-${name} PRIVATE bench_common)
endfunction()

bench_program(driver c/workloads.c c/flight.c c/floor_redis.c c/floor_postgres.c)
target_link_libraries(bench-driver PRIVATE PkgConfig::BENCH_HIREDIS PkgConfig::BENCH_LIBPQ)
bench_program(delay)
bench_program(many)
bench_program(reentry)
bench_program(updates)
bench_program(waiting)
