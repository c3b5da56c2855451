/* Characters that come along when text is pasted, and that a reader cannot see. */
#ifndef HOLDFAST_INVISIBLE_H
#define HOLDFAST_INVISIBLE_H

#include "base/error.h"

/* Drops white space of any kind, and byte order marks, from both ends. Returns the new start. */
char *hfi_trim(char *text);

/* HF_INVALID, naming the character, if there is an invisible one other than the plain space. */
hf_status hfi_refuse_invisible(const char *text);

#endif
