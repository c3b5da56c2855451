#include "store/store.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"

static _Thread_local bool ignores_shutdown;

void hfi_ignore_shutdown(bool ignore)
{
    ignores_shutdown = ignore;
}

bool hfi_ignores_shutdown(void)
{
    return ignores_shutdown;
}

struct hfi_call hfi_store_call(const struct hfi_store *store)
{
    return (struct hfi_call){.deadline = hfi_after(hfi_now(), store->timeout_ms),
                             .shutdown = ignores_shutdown ? NULL : store->shutdown};
}

void hfi_step_end(struct hfi_step *step, hf_status status)
{
    step->status = status;
    free(step->message);
    step->message = status == HF_OK || status == HF_BUSY ? NULL : strdup(hf_last_error());
}

void hfi_log(struct hfi_store *store, hf_log_level level, const char *format, ...)
{
    if (!store->log)
        return;
    char text[HFI_MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    hfi_make_printable(text);
    hfi_log_add(store->log, level, text);
}

void hfi_store_pool_event(void *owner, enum hfi_pool_event event, hfi_time began)
{
    struct hfi_store *store = owner;
    switch (event) {
    case HFI_POOL_CONNECTED:
        hfi_connected(store, began);
        break;
    case HFI_POOL_RECONNECTED:
        hfi_log(store, HF_LOG_INFO, "reconnected");
        hfi_reconnected(store);
        break;
    case HFI_POOL_ABANDONED:
        hfi_tidy_soon(store);
        break;
    }
}
