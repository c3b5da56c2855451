#include "base/utf8.h"

#include <stdbool.h>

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

size_t hfi_printable_length(const char *text)
{
    uint32_t code;
    size_t length = hfi_utf8_decode(text, &code);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) ? 0 : length;
}

void hfi_make_printable(char *text)
{
    while (*text) {
        size_t length = hfi_printable_length(text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
}
