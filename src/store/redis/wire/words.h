/* The words of a command, as the protocol has them. These are written in place, without printf().
 */
#ifndef HOLDFAST_REDIS_WORDS_H
#define HOLDFAST_REDIS_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It starts zeroed. Its owner frees `bytes`. */
struct hfi_redis_words {
    char *bytes;
    size_t size;
    size_t capacity;
    size_t count;
    bool failed; /* memory ran out, so some are missing */
};

enum { HFI_REDIS_INT_SIZE = 21 };

/* Writes a number and a NUL, and returns where that is. */
char *hfi_redis_print_int(char *out, int64_t number);

/* Makes room for `size` more bytes, so that it need not grow step by step. */
bool hfi_redis_words_reserve(struct hfi_redis_words *words, size_t size);

void hfi_redis_words_add(struct hfi_redis_words *words, const void *word, size_t size);
void hfi_redis_words_add_int(struct hfi_redis_words *words, int64_t number);
void hfi_redis_words_add_all(struct hfi_redis_words *words, const struct hfi_redis_words *more);

/* Writes what comes before a command of `count` words. */
void hfi_redis_words_begin(struct hfi_redis_words *words, size_t count);

#endif
