/* The rules for names and other text. */
#ifndef HOLDFAST_TEXT_H
#define HOLDFAST_TEXT_H

#include <stdbool.h>

#include "base/error.h"
#include "base/utf8.h"

/* Names share this many token counters. It is part of every stored format. */
enum { HFI_BUCKETS = 256 };

/* Accepts 1 to HF_NAME_MAX bytes of UTF-8 without control characters. `what` is for the message. */
HFI_API hf_status hfi_check_name(const char *what, const char *name);

/* Accepts up to HF_VALUE_MAX bytes. `data` may be NULL if there are none. */
hf_status hfi_check_value(const char *what, const void *data, size_t size);

/* FNV-1a in 64 bits, continued from `hash`, which starts as 0. Stored formats depend on it. */
static inline uint64_t hfi_hash(uint64_t hash, const void *data, size_t size)
{
    hash ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

HFI_API unsigned hfi_bucket(const char *name);

/* Reads a whole string of decimal digits, with an optional '-'. */
HFI_API bool hfi_parse_int(const char *text, int64_t *value);

/* Escapes all but ASCII letters, digits, '-', '_' and '~'. `out` needs 3 bytes for each of `text`,
 * and one more. */
HFI_API void hfi_percent_encode(char *out, const char *text);

/* Decodes in place. False for a malformed escape or %00. */
HFI_API bool hfi_percent_decode(char *text);

#endif
