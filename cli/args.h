/* Parsing the command line against the tables of subcommands and options. */
#ifndef HOLDFAST_CLI_ARGS_H
#define HOLDFAST_CLI_ARGS_H

#include "command_line.h"

/* Returns 0, or reports the mistake and returns the exit status. */
int args_parse(struct args *args, const struct command *commands, int argc, char **argv);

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

/* How long -n and -w allow, in milliseconds: for ever if neither is given, except when running
 * once. */
int64_t args_wait_ms(const struct args *args);

#endif
