#include "os/variables.h"

#include <holdfast.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/memory.h"

static struct segment {
    char *place;
    size_t size;
    void *initial;
    void *in_place;
} segments[2];

#ifdef WITH_ASAN
/* The segments have red zones between their variables. */
__attribute__((no_sanitize("address"))) static void copy(void *to, const void *from, size_t size)
{
    size_t i = 0;
    for (; i + 8 <= size; i += 8)
        ((volatile uint64_t *)to)[i / 8] = ((const uint64_t *)from)[i / 8];
    for (; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
}
#else
#define copy memcpy
#endif

static int find_segments(struct dl_phdr_info *library, size_t size, void *arg)
{
    (void)size, (void)arg;
    if (!strstr(library->dlpi_name, "libsim_core"))
        return 0;
    uintptr_t start = 0;
    uintptr_t end = 0;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &library->dlpi_phdr[i];
        if (header->p_type == PT_TLS)
            segments[THREAD_LOCALS].size = header->p_memsz;
        else if (header->p_type == PT_GNU_RELRO) /* the part that is read-only by now */
            start = header->p_vaddr + header->p_memsz;
        else if (header->p_type == PT_LOAD && header->p_flags & PF_W)
            end = header->p_vaddr + header->p_memsz;
    }
    segments[THREAD_LOCALS].place = library->dlpi_tls_data;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
    segments[STATICS].place = (char *)(library->dlpi_addr + start);
    segments[STATICS].size = end - start;
    return start && library->dlpi_tls_data;
}

static void save_initial_values(void)
{
    hf_last_error(); /* makes the loader set up the thread-local segment */
    bool found = dl_iterate_phdr(find_segments, NULL);
    for (struct segment *segment = segments; segment < segments + 2; segment++) {
        if (!found || !(segment->initial = malloc(segment->size))) {
            fputs("sim: cannot copy the variables of libsim_core\n", stderr);
            exit(2);
        }
        copy(segment->initial, segment->place, segment->size);
    }
}

void variables_begin(void)
{
    if (!segments[STATICS].initial)
        save_initial_values();
    segments[STATICS].in_place = segments[THREAD_LOCALS].in_place = NULL;
}

void *variables_new(enum variables kind)
{
    return memcpy(record_new(segments[kind].size), segments[kind].initial, segments[kind].size);
}

void variables_use(enum variables kind, void *values)
{
    struct segment *segment = &segments[kind];
    if (segment->in_place == values)
        return;
    if (segment->in_place)
        copy(segment->in_place, segment->place, segment->size);
    copy(segment->place, values, segment->size);
    segment->in_place = values;
}
