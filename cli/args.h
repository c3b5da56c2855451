/* The command line, parsed against the tables of subcommands and options. */
#ifndef HOLDFAST_CLI_ARGS_H
#define HOLDFAST_CLI_ARGS_H

#include <holdfast.h>
#include <stdbool.h>

#include "options.h"

enum { OPERANDS_MAX = 4 };

struct args;

struct command {
    const char *name;     /* one word, or a group and a word: "record get" */
    const char *operands; /* "KEY VALUE" or "[PREFIX]", which also sets how many are allowed */
    const char *summary;
    uint64_t options; /* beside COMMON_OPTIONS */
    /* Returns the exit status. The client is NULL where the options include OPT_COMMAND, because a
     * job's guard must be forked before there is one. */
    int (*run)(const struct args *args, hf_client *client);
    const char *details; /* more lines for --help, or NULL */
};

/* Ends with a NULL name. */
extern const struct command commands[];

struct args {
    const struct command *command;      /* NULL only with --help or --version */
    const char *group;                  /* the first word of a two-word subcommand */
    const char *operands[OPERANDS_MAX]; /* NULL where an optional one is left out */
    char **argv;                        /* the whole command line */
    char **job; /* where the options include OPT_COMMAND, the words after the operands */
    const char *text[OPTION_COUNT]; /* NULL unless the option was given */
    int64_t number[OPTION_COUNT];   /* an integer, or a duration in milliseconds; 0 if not given */
};

/* Returns 0, or reports the mistake and returns the exit status. */
int args_parse(struct args *args, int argc, char **argv);

/* Reads an operand as an integer from `least` to `most`. Returns as args_parse() does. */
int args_integer(const char *what, const char *text, int64_t least, int64_t most, int64_t *value);

static inline bool given(const struct args *args, enum option_id id)
{
    return args->text[id];
}

static inline int64_t number_or(const struct args *args, enum option_id id, int64_t otherwise)
{
    return given(args, id) ? args->number[id] : otherwise;
}

static inline bool args_once(const struct args *args)
{
    return given(args, OPT_ONCE_PER) || given(args, OPT_ONCE_FOR);
}

/* How long -n and -w allow, in milliseconds: for ever if neither is given. */
int64_t args_wait_ms(const struct args *args);

#endif
