#include "waits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Enough for any real store; past this, waits go unrecorded. */
enum { WAITS_PER_MS = 2000 };

struct waits new_waits(int64_t run_ms)
{
    size_t capacity = (size_t)run_ms * WAITS_PER_MS;
    return (struct waits){.each = allocate(capacity, sizeof(int64_t)), .capacity = capacity};
}

void add_wait(struct waits *waits, int64_t length)
{
    size_t index = waits->count++;
    if (index < waits->capacity)
        waits->each[index] = length;
}

static int compare(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

void finish_reply(struct waits *waits)
{
    size_t count = waits->count < waits->capacity ? waits->count : waits->capacity;
    qsort(waits->each, count, sizeof *waits->each, compare);
    printf("grants=%zu p50_ns=%" PRId64 " p99_ns=%" PRId64 "\n", (size_t)waits->count,
           waits->each[count / 2], waits->each[count * 99 / 100]);
    free(waits->each);
}
