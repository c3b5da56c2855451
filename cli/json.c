#include "json.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "text.h"

/* jansson escapes the C0 controls, but leaves DEL and C1, on which a terminal may act. */
static void print_escaping_controls(const unsigned char *text)
{
    for (; *text; text++) {
        if (text[0] == 0xc2 && text[1] < 0xa0)
            printf("\\u%04X", *++text);
        else if (*text == 0x7f)
            fputs("\\u007F", stdout);
        else
            putchar_unlocked(*text);
    }
}

int print_json_part(json_t *value)
{
    char *text = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    json_decref(value);
    if (!text)
        return no_memory();
    print_escaping_controls((const unsigned char *)text);
    free(text);
    return 0;
}

int print_json(json_t *value)
{
    int status = print_json_part(value);
    if (status == 0)
        putchar('\n');
    return status;
}

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    char *copy = string ? NULL : strdup(text);
    if (copy) {
        make_printable(copy, INT_MAX);
        string = json_string(copy);
    }
    free(copy);
    return string;
}

json_t *json_known(bool known, int64_t number)
{
    return known ? json_integer(number) : json_null();
}

static json_t *base64(const unsigned char *bytes, size_t size)
{
    static const char digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    char *text = malloc(size / 3 * 4 + 4);
    if (!text)
        return NULL;
    size_t length = 0;
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            text[length++] = digits[at + i <= size ? group >> (18 - 6 * i) & 63 : 64];
    }
    json_t *string = json_stringn(text, length);
    free(text);
    return string;
}

json_t *json_with_bytes(json_t *object, const char *key, const void *bytes, size_t size)
{
    json_t *string = json_stringn(size ? bytes : "", size);
    char full_key[64];
    snprintf(full_key, sizeof full_key, "%s%s", key, string ? "" : "_base64");
    if (json_object_set_new(object, full_key, string ? string : base64(bytes, size)) == 0)
        return object;
    json_decref(object);
    return NULL;
}
