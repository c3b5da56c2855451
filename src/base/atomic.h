/* 64-bit atomics for use in structs. On i386 an access is atomic only if it is aligned to 8 bytes,
 * and GCC before 11 aligns such a field to 4 unless it is told otherwise. */
#ifndef HOLDFAST_ATOMIC_H
#define HOLDFAST_ATOMIC_H

#include <stdatomic.h>
#include <stdint.h>

typedef _Atomic int64_t hfi_atomic_int64 __attribute__((aligned(8)));
typedef _Atomic uint64_t hfi_atomic_uint64 __attribute__((aligned(8)));
typedef hfi_atomic_int64 hfi_atomic_time; /* an hfi_time */

#endif
