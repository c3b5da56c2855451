/* The thread's error message. Each function returns the status, to be used in a `return`. */
#ifndef HOLDFAST_ERROR_H
#define HOLDFAST_ERROR_H

#include <holdfast.h>

#include "base/export.h"

enum { HFI_MESSAGE_SIZE = 1024 };

/* Sets the message, in which control characters become '?'. The arguments may include
 * hf_last_error(), and the format "%m". */
HFI_API void hfi_set_error(const char *format, ...) HFI_PRINTF(1, 2);

/* Copies the message, so that clean-up cannot overwrite the cause of a failure. */
HFI_API void hfi_save_error(char copy[HFI_MESSAGE_SIZE]);

#define hfi_fail(status, ...) (hfi_set_error(__VA_ARGS__), (hf_status)(status))

/* Puts "context: " before the message. */
static inline hf_status hfi_fail_in(hf_status status, const char *context)
{
    return hfi_fail(status, "%s: %s", context, hf_last_error());
}

static inline hf_status hfi_no_memory(void)
{
    return hfi_fail(HF_NO_MEMORY, "out of memory");
}

#endif
