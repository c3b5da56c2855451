/* A handle as text, and as the claim that it stands for. */
#ifndef HOLDFAST_HANDLE_TEXT_H
#define HOLDFAST_HANDLE_TEXT_H

#include <holdfast/handle.h>

#include "lock/registry.h"

/* It points into itself, so it must not be copied. */
struct hfi_handle {
    struct hfi_claim claim;
    struct hfi_delivery delivery;
    int64_t token; /* the hold's own */
    int64_t lease_ms;
    char text[HF_HANDLE_SIZE];
};

hf_status hfi_handle_parse(struct hfi_handle *handle, const char *text);

/* Writes the handle of a hold, which is then the last of its cohort. Needs the client's mutex. */
void hfi_handle_write(char text[HF_HANDLE_SIZE], struct hfi_hold *hold);

#endif
