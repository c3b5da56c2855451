#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The C library's decoder is of no use here, since it follows the program's locale. */
size_t hfi_utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return bytes[0] < 0x80;

    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= lowest[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

/* The length of the character at `text`, or 0 if it is a control character or not UTF-8. */
static size_t printable_length(const char *text)
{
    uint32_t code;
    size_t length = hfi_utf8_decode(text, &code);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) ? 0 : length;
}

hf_status hfi_check_name(const char *what, const char *name)
{
    if (!name || !*name)
        return hfi_fail(HF_INVALID, "the %s is empty", what);
    if (strnlen(name, HF_NAME_MAX + 1) > HF_NAME_MAX)
        return hfi_fail(HF_INVALID, "the %s is longer than the limit of %d bytes", what,
                        HF_NAME_MAX);
    for (size_t at = 0; name[at];) {
        size_t length = printable_length(name + at);
        if (length == 0)
            return hfi_fail(HF_INVALID,
                            "the %s has a control character or invalid UTF-8 at byte %zu", what,
                            at + 1);
        at += length;
    }
    return HF_OK;
}

void hfi_make_printable(char *text)
{
    while (*text) {
        size_t length = printable_length(text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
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
