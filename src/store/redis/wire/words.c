#include "store/redis/wire/words.h"

#include <stdlib.h>
#include <string.h>

/* The most that the protocol adds to a word. */
enum { FRAME_MAX = HFI_REDIS_INT_SIZE + 5 };

char *hfi_redis_print_int(char *out, int64_t number)
{
    char digits[HFI_REDIS_INT_SIZE];
    size_t count = 0;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        digits[count++] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *out++ = '-';
    while (count > 0)
        *out++ = digits[--count];
    *out = '\0';
    return out;
}

bool hfi_redis_words_reserve(struct hfi_redis_words *words, size_t size)
{
    if (!words->failed && words->size + size > words->capacity) {
        size_t capacity = 2 * words->size + size;
        char *grown = realloc(words->bytes, capacity);
        words->failed = !grown;
        if (grown) {
            words->bytes = grown;
            words->capacity = capacity;
        }
    }
    return !words->failed;
}

/* Writes a line such as "$12". */
static char *put_length(char *out, char mark, size_t length)
{
    *out++ = mark;
    return mempcpy(hfi_redis_print_int(out, (int64_t)length), "\r\n", 2);
}

void hfi_redis_words_add(struct hfi_redis_words *words, const void *word, size_t size)
{
    if (!hfi_redis_words_reserve(words, FRAME_MAX + size))
        return;
    char *out = put_length(words->bytes + words->size, '$', size);
    out = mempcpy(mempcpy(out, word, size), "\r\n", 2);
    words->size = (size_t)(out - words->bytes);
    words->count++;
}

void hfi_redis_words_add_int(struct hfi_redis_words *words, int64_t number)
{
    char text[HFI_REDIS_INT_SIZE];
    hfi_redis_words_add(words, text, (size_t)(hfi_redis_print_int(text, number) - text));
}

void hfi_redis_words_add_all(struct hfi_redis_words *words, const struct hfi_redis_words *more)
{
    words->failed |= more->failed;
    if (more->size == 0 || !hfi_redis_words_reserve(words, more->size))
        return;
    memcpy(words->bytes + words->size, more->bytes, more->size);
    words->size += more->size;
    words->count += more->count;
}

void hfi_redis_words_begin(struct hfi_redis_words *words, size_t count)
{
    if (hfi_redis_words_reserve(words, FRAME_MAX))
        words->size = (size_t)(put_length(words->bytes + words->size, '*', count) - words->bytes);
}
