/* Runners: programs such as env, sudo and python3, whose job is to run something else. */
#ifndef HOLDFAST_RUNNER_H
#define HOLDFAST_RUNNER_H

#include <stdbool.h>

enum hfi_target {
    HFI_TARGET_UNKNOWN,
    HFI_TARGET_COMMAND, /* a program, with its arguments */
    HFI_TARGET_SCRIPT,  /* a file, a module or a class */
    HFI_TARGET_SHELL_TEXT
};

/* `program` has no folder. */
bool hfi_is_runner(const char *program);

/* Moves *words, the arguments of `program`, on to what it runs. Any option that is not known here
 * makes that HFI_TARGET_UNKNOWN, since the next word could be its value. */
enum hfi_target hfi_runner_target(const char *program, const char *const **words);

/* Whether `list`, which has spaces between its words, has this one. */
bool hfi_is_among(const char *word, const char *list);

#endif
