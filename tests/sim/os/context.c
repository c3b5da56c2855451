#include "os/context.h"

#ifdef WITH_ASAN
#include <sanitizer/common_interface_defs.h>
#endif

#ifdef __x86_64__

/* swapcontext() makes a system call for the signal mask, which would take most of a run's time. */
void swap_registers(void **from, void **to);
__asm__(".pushsection .text\n"
        ".globl swap_registers\n"
        ".hidden swap_registers\n"
        "swap_registers:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection");

static void make_registers(struct context *context, void *stack, void (*start)(void))
{
    /* Six registers, where to go, and a null return address for `start`. */
    uintptr_t *frame = (uintptr_t *)((char *)stack + STACK_SIZE) - 8;
    for (int i = 0; i < 8; i++)
        frame[i] = i == 6 ? (uintptr_t)start : 0;
    context->registers = frame;
}

#else

#define swap_registers swapcontext

static void make_registers(struct context *context, void *stack, void (*start)(void))
{
    getcontext(&context->registers);
    context->registers.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    makecontext(&context->registers, start, 0);
}

#endif

void context_make(struct context *context, void *stack, void (*start)(void))
{
    context->stack = stack;
    context->size = STACK_SIZE;
    make_registers(context, stack, start);
}

void context_started(struct context *previous __attribute__((unused)))
{
#ifdef WITH_ASAN
    __sanitizer_finish_switch_fiber(NULL, &previous->stack, &previous->size);
#endif
}

void context_switch(struct context *from, struct context *to, bool last __attribute__((unused)))
{
#ifdef WITH_ASAN
    void *saved = NULL;
    __sanitizer_start_switch_fiber(last ? NULL : &saved, to->stack, to->size);
#endif
    swap_registers(&from->registers, &to->registers);
#ifdef WITH_ASAN
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
#endif
}

#ifdef WITH_ASAN
/* That check moves variables to addresses that differ from run to run. */
const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "detect_stack_use_after_return=0:abort_on_error=1";
}
#endif
