#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

static _Thread_local char message[HFI_MESSAGE_SIZE];

const char *hf_status_text(hf_status status)
{
#define TEXT(name, value, text) [name] = (text),
    static const char *const texts[] = {HF_STATUS_TABLE(TEXT)};
#undef TEXT
    return (size_t)status < sizeof texts / sizeof *texts ? texts[status] : "unknown status";
}

const char *hf_last_error(void)
{
    return message;
}

void hfi_set_error(const char *format, ...)
{
    char text[sizeof message];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    hfi_make_printable(text);
    memcpy(message, text, strlen(text) + 1);
}

void hfi_save_error(char copy[HFI_MESSAGE_SIZE])
{
    memcpy(copy, message, strlen(message) + 1);
}
