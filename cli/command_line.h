/* A subcommand, and a command line that has been parsed. */
#ifndef HOLDFAST_CLI_COMMAND_LINE_H
#define HOLDFAST_CLI_COMMAND_LINE_H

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

struct args {
    const struct command *commands;     /* the table of them all, which ends with a NULL name */
    const struct command *command;      /* NULL only with --help or --version */
    const char *group;                  /* the first word of a two-word subcommand */
    const char *operands[OPERANDS_MAX]; /* NULL where an optional one is left out */
    char **argv;                        /* the whole command line */
    char **job; /* where the options include OPT_COMMAND, the words after the operands */
    const char *text[OPTION_COUNT]; /* NULL unless the option was given */
    int64_t number[OPTION_COUNT];   /* an integer, or a duration in milliseconds; 0 if not given */
};

#endif
