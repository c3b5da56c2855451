/* Reading UTF-8. */
#ifndef HOLDFAST_UTF8_H
#define HOLDFAST_UTF8_H

#include <stddef.h>
#include <stdint.h>

#include "base/export.h"

/* Reads the UTF-8 character at `text`, and returns its length; 0 if it is malformed. */
size_t hfi_utf8_decode(const char *text, uint32_t *code);

/* The length of the character at `text`, or 0 if it is a control character or not UTF-8. */
size_t hfi_printable_length(const char *text);

/* Turns control characters and invalid UTF-8 into '?'. */
HFI_API void hfi_make_printable(char *text);

#endif
