/* What the fuzzers share. Beyond the sanitizers' checks, each states what must hold of a result. */
#ifndef HOLDFAST_FUZZ_H
#define HOLDFAST_FUZZ_H

#include <holdfast.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

/* The input and a NUL, in a block of just that size, so that reading past it shows. */
static inline char *copy_of(const uint8_t *data, size_t size)
{
    char *text = calloc(1, size + 1);
    require(text);
    return memcpy(text, data, size);
}

static inline void require_one_line(const char *text)
{
    require(*text);
    for (; *text; text++)
        require((unsigned char)*text >= ' ');
}

#endif
