#include "failing.h"

#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_calloc(size_t count, size_t size);
__attribute__((weak)) void *__interceptor_malloc(size_t size);
__attribute__((weak)) void *__interceptor_realloc(void *block, size_t size);
__attribute__((weak)) void *__interceptor_calloc(size_t count, size_t size);
#define REAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)

static struct {
    uintptr_t start, end;
} ours[16];
static size_t our_count;
static atomic_long countdown;
static atomic_bool armed;
static atomic_bool lasting;

static int note_object(struct dl_phdr_info *object, size_t size, void *arg)
{
    (void)size, (void)arg;
    if (!strstr(object->dlpi_name, "/libholdfast.so") &&
        !strstr(object->dlpi_name, "/lib/holdfast/"))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
            ours[our_count].start = object->dlpi_addr + part->p_vaddr;
            ours[our_count].end = ours[our_count].start + part->p_memsz;
            our_count++;
        }
    }
    return 0;
}

void find_our_code(void)
{
    dl_iterate_phdr(note_object, NULL);
}

void fail_allocation(long nth, bool for_good)
{
    countdown = nth;
    lasting = for_good;
    armed = true;
}

bool stop_failing(void)
{
    armed = false;
    return countdown <= 0;
}

static bool fails(void *caller)
{
    for (size_t i = 0; armed && i < our_count; i++) {
        if ((uintptr_t)caller >= ours[i].start && (uintptr_t)caller < ours[i].end) {
            long left = --countdown;
            return left == 0 || (left < 0 && lasting);
        }
    }
    return false;
}

EXPORT void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : REAL(malloc)(size);
}

EXPORT void *calloc(size_t count, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : REAL(calloc)(count, size);
}

EXPORT void *realloc(void *block, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : REAL(realloc)(block, size);
}

EXPORT char *strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = fails(__builtin_return_address(0)) ? NULL : REAL(malloc)(size);
    return copy ? memcpy(copy, text, size) : NULL;
}
