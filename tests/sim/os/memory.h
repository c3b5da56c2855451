/* A run's memory. It lies at the same addresses in every run, since the core hashes a few, and the
 * heap reuses nothing within a run, so that each use of a freed block can be told. */
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include "os/run.h"

enum { STACK_SIZE = 256 * 1024 };

/* Forgets all that the previous run allocated. */
void memory_begin(void);

/* Zeroed memory for the simulation's own records, which lasts until the run ends. */
void *record_new(size_t size);

#define NEW(type) ((type *)record_new(sizeof(type)))

void *stack_new(void);
void stack_free(void *stack);

/* The core's malloc() and free(). `owner` is the process. */
void *block_new(const void *owner, size_t size);
void block_free(void *block);
size_t block_size(const void *block);
bool is_block(const void *pointer);

/* Exempts a block from the check for leaks. */
void block_keep(void *block);

void memory_check_leaks(const void *owner);

/* Looks for writes to freed blocks. */
void memory_check_freed(void);

/* Whether bytes were read from a freed block. */
bool looks_freed(const void *bytes);

#endif
