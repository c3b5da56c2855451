#include "base/invisible.h"

#include <stdio.h>

#include "base/text.h"

struct range {
    uint32_t first;
    uint32_t last;
    bool is_space;
    const char *name;
};

/* Unicode's controls, white space and default ignorable characters, and the blank of Braille. The
 * first range that matches counts. */
static const struct range ranges[] = {
    {0x09, 0x09, true, "a tab, which is a control character"},
    {0x0a, 0x0d, true, "a line break, which is a control character"},
    {0x00, 0x1f, false, "a control character"},
    {0x85, 0x85, true, "a line break, which is a control character"},
    {0x7f, 0x9f, false, "a control character"},
    {0xa0, 0xa0, true, "a no-break space"},
    {0xad, 0xad, false, "a soft hyphen"},
    {0x34f, 0x34f, false, "a joiner"},
    {0x61c, 0x61c, false, "a direction mark"},
    {0x115f, 0x1160, false, "a filler"},
    {0x1680, 0x1680, true, "a special space"},
    {0x17b4, 0x17b5, false, "a formatting character"},
    {0x180b, 0x180f, false, "a formatting character"},
    {0x2000, 0x200a, true, "a special space"},
    {0x200b, 0x200b, true, "a zero-width space"},
    {0x200c, 0x200d, false, "a zero-width joiner or non-joiner"},
    {0x200e, 0x200f, false, "a direction mark"},
    {0x2028, 0x2029, true, "a line break"},
    {0x202a, 0x202e, false, "a direction mark"},
    {0x202f, 0x202f, true, "a no-break space"},
    {0x205f, 0x205f, true, "a special space"},
    {0x2060, 0x206f, false, "a formatting character"},
    {0x2800, 0x2800, false, "a Braille blank"},
    {0x3000, 0x3000, true, "an ideographic space"},
    {0x3164, 0x3164, false, "a filler"},
    {0xfe00, 0xfe0f, false, "a variation selector"},
    {0xfeff, 0xfeff, true, "a byte order mark"},
    {0xffa0, 0xffa0, false, "a filler"},
    {0xfff0, 0xfffb, false, "a formatting character"},
    {0x1bca0, 0x1bca3, false, "a formatting character"},
    {0x1d173, 0x1d17a, false, "a formatting character"},
    {0xe0000, 0xe0fff, false, "a formatting character"},
};

struct character {
    size_t length;
    uint32_t code;
    const struct range *invisible; /* or NULL */
};

/* A byte that is not UTF-8 counts as visible, since a file's name may be in any encoding. */
static struct character read_character(const char *text)
{
    struct character found = {0};
    found.length = hfi_utf8_decode(text, &found.code);
    if (found.length == 0)
        return (struct character){.length = 1};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges && !found.invisible; i++)
        if (found.code >= ranges[i].first && found.code <= ranges[i].last)
            found.invisible = &ranges[i];
    return found;
}

char *hfi_trim(char *text)
{
    char *start = NULL;
    char *end = text;
    for (char *at = text; *at;) {
        struct character next = read_character(at);
        if (next.code != ' ' && !(next.invisible && next.invisible->is_space)) {
            start = start ? start : at;
            end = at + next.length;
        }
        at += next.length;
    }
    *end = '\0';
    return start ? start : end;
}

hf_status hfi_refuse_invisible(const char *text)
{
    for (size_t at = 0; text[at];) {
        struct character next = read_character(text + at);
        if (next.invisible) {
            char bytes[5];
            char escaped[3 * sizeof bytes];
            snprintf(bytes, sizeof bytes, "%.*s", (int)next.length, text + at);
            hfi_percent_encode(escaped, bytes);
            return hfi_fail(HF_INVALID, "byte %zu is U+%04X, %s; remove it, or write it as %s",
                            at + 1, (unsigned)next.code, next.invisible->name, escaped);
        }
        at += next.length;
    }
    return HF_OK;
}
