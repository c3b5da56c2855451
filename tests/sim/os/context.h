/* Switching between stacks. */
#ifndef SIM_CONTEXT_H
#define SIM_CONTEXT_H

#include "os/memory.h"

#ifndef __x86_64__
#include <ucontext.h>
#endif

struct context {
#ifdef __x86_64__
    void *registers; /* on its own stack */
#else
    ucontext_t registers;
#endif
    const void *stack;
    size_t size;
};

/* `start` calls context_started() first, and never returns. */
void context_make(struct context *context, void *stack, void (*start)(void));
void context_started(struct context *previous);

/* With `last`, nothing will switch back to `from`. */
void context_switch(struct context *from, struct context *to, bool last);

#endif
