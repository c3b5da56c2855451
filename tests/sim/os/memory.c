#include "os/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef WITH_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

#ifdef __x86_64__
#define BASE ((char *)0x200000000000) /* clear of AddressSanitizer's own ranges */
#else
#define BASE ((char *)0x2000000000)
#endif

enum { HEAP_SIZE = 256 << 20, STACKS = 512, GUARD_SIZE = 64 * 1024 };
enum { FRESH_BYTE = 0xab, FREED_BYTE = 0xdd, END_BYTE = 0xee, END_SIZE = 8 };
enum block_state { BLOCK_LIVE = 0x11fe11fe, BLOCK_KEPT, BLOCK_FREED };

struct block {
    _Alignas(16) struct block *previous;
    const void *owner;
    uint32_t size;
    enum block_state state;
    int64_t made;
};

static struct {
    size_t used;
    struct block *latest;
    unsigned stacks_used;
    unsigned spare_count;
    void *spare_stacks[STACKS];
} memory;

static char *stack_at(size_t index)
{
    return BASE + HEAP_SIZE + GUARD_SIZE + index * (GUARD_SIZE + STACK_SIZE);
}

static void map(void)
{
    bool mapped = mmap(BASE, (size_t)(stack_at(STACKS) - BASE), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == BASE;
    for (size_t i = 0; i < STACKS && mapped; i++)
        mapped = mprotect(stack_at(i) - GUARD_SIZE, GUARD_SIZE, PROT_NONE) == 0;
    if (!mapped) {
        fprintf(stderr, "sim: cannot map memory at %p\n", (void *)BASE);
        exit(2);
    }
}

void memory_begin(void)
{
    static bool mapped;
    if (!mapped)
        map();
    mapped = true;
    ASAN_UNPOISON_MEMORY_REGION(BASE, memory.used);
    memory.used = memory.stacks_used = memory.spare_count = 0;
    memory.latest = NULL;
}

static void *take(size_t size)
{
    REQUIRE(size < HEAP_SIZE - 16 - memory.used, "memory", "the run has used %d MB",
            HEAP_SIZE >> 20);
    void *taken = BASE + memory.used;
    memory.used += (size + 15) & ~(size_t)15;
    return taken;
}

void *record_new(size_t size)
{
    return memset(take(size), 0, size);
}

void *stack_new(void)
{
    REQUIRE(memory.spare_count || memory.stacks_used < STACKS, "leak", "%d threads run at once",
            STACKS);
    void *stack = memory.spare_count ? memory.spare_stacks[--memory.spare_count]
                                     : stack_at(memory.stacks_used++);
    ASAN_UNPOISON_MEMORY_REGION(stack, STACK_SIZE);
    return stack;
}

void stack_free(void *stack)
{
    memory.spare_stacks[memory.spare_count++] = stack;
}

void *block_new(const void *owner, size_t size)
{
    struct block *block = take(sizeof *block + size + END_SIZE);
    *block = (struct block){memory.latest, owner, (uint32_t)size, BLOCK_LIVE, run.now};
    memory.latest = block;
    char *bytes = memset(block + 1, FRESH_BYTE, size);
    memset(bytes + size, END_BYTE, END_SIZE);
    ASAN_POISON_MEMORY_REGION(bytes + size, END_SIZE);
    return bytes;
}

static bool filled_with(const void *start, size_t size, unsigned char byte)
{
    const unsigned char *bytes = start;
    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

void block_free(void *bytes)
{
    struct block *block = (struct block *)bytes - 1;
    REQUIRE(block->state == BLOCK_LIVE || block->state == BLOCK_KEPT, "memory",
            "a block was freed twice, or never allocated");
    ASAN_UNPOISON_MEMORY_REGION(bytes, block->size + END_SIZE);
    REQUIRE(filled_with((char *)bytes + block->size, END_SIZE, END_BYTE), "memory",
            "a write passed the end of a block of %u bytes", block->size);
    block->state = BLOCK_FREED;
    memset(bytes, FREED_BYTE, block->size);
    ASAN_POISON_MEMORY_REGION(bytes, block->size + END_SIZE);
}

size_t block_size(const void *bytes)
{
    return ((const struct block *)bytes - 1)->size;
}

bool is_block(const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)BASE < HEAP_SIZE;
}

void block_keep(void *bytes)
{
    ((struct block *)bytes - 1)->state = BLOCK_KEPT;
}

void memory_check_leaks(const void *owner)
{
    for (const struct block *block = memory.latest; block; block = block->previous)
        REQUIRE(block->owner != owner || block->state != BLOCK_LIVE, "leak",
                "%u bytes from %.6f were never freed", block->size, seconds(block->made));
}

void memory_check_freed(void)
{
    ASAN_UNPOISON_MEMORY_REGION(BASE, memory.used);
    for (const struct block *block = memory.latest; block; block = block->previous)
        REQUIRE(block->state != BLOCK_FREED || filled_with(block + 1, block->size, FREED_BYTE),
                "memory", "a block of %u bytes from %.6f was written after it was freed",
                block->size, seconds(block->made));
}

bool looks_freed(const void *bytes)
{
    return filled_with(bytes, 4, FREED_BYTE);
}
