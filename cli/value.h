/* A stored value on the command line. */
#ifndef HOLDFAST_CLI_VALUE_H
#define HOLDFAST_CLI_VALUE_H

#include <stddef.h>

/* Gives the operand's own bytes, or all of stdin if it is "-". They last until the next call.
 * Returns 0, or reports the failure and returns the exit status. */
int value_of(const char *operand, const void **bytes, size_t *size);

#endif
