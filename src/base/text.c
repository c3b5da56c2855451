#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

hf_status hfi_check_name(const char *what, const char *name)
{
    if (!name || !*name)
        return hfi_fail(HF_INVALID, "the %s is empty", what);
    if (strnlen(name, HF_NAME_MAX + 1) > HF_NAME_MAX)
        return hfi_fail(HF_INVALID, "the %s is longer than the limit of %d bytes", what,
                        HF_NAME_MAX);
    for (size_t at = 0; name[at];) {
        size_t length = hfi_printable_length(name + at);
        if (length == 0)
            return hfi_fail(HF_INVALID,
                            "the %s has a control character or invalid UTF-8 at byte %zu", what,
                            at + 1);
        at += length;
    }
    return HF_OK;
}

hf_status hfi_check_value(const char *what, const void *data, size_t size)
{
    if (!data && size > 0)
        return hfi_fail(HF_INVALID, "the %s is NULL", what);
    if (size > HF_VALUE_MAX)
        return hfi_fail(HF_INVALID, "the %s is larger than the limit of 512 KiB", what);
    return HF_OK;
}

unsigned hfi_bucket(const char *name)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return (hash ^ hash >> 16) % HFI_BUCKETS;
}

bool hfi_parse_int(const char *text, int64_t *value)
{
    const char *digits = text + (*text == '-');
    if (!*digits || digits[strspn(digits, "0123456789")])
        return false;
    errno = 0;
    *value = strtoll(text, NULL, 10);
    return errno == 0;
}

void hfi_percent_encode(char *out, const char *text)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_~";
    static const char hex[] = "0123456789ABCDEF";
    for (; *text; text++) {
        if (strchr(plain, *text)) {
            *out++ = *text;
        } else {
            *out++ = '%';
            *out++ = hex[(unsigned char)*text >> 4];
            *out++ = hex[*text & 0xf];
        }
    }
    *out = '\0';
}

bool hfi_percent_decode(char *text)
{
    char *out = text;
    for (; *text; text++) {
        char byte = *text;
        if (byte == '%') {
            if (strspn(text + 1, "0123456789abcdefABCDEF") < 2)
                return false;
            byte = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            if (byte == '\0')
                return false;
            text += 2;
        }
        *out++ = byte;
    }
    *out = '\0';
    return true;
}
