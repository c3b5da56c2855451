/* --help, and what to say about a word that is in neither table. */
#ifndef HOLDFAST_CLI_HELP_H
#define HOLDFAST_CLI_HELP_H

#include "command_line.h"

/* `command` is NULL before the subcommand has been read. */
uint64_t allowed_options(const struct command *command);

/* The command's name after `group`, which may be NULL. NULL if it is not in that group. */
const char *name_within(const struct command *command, const char *group);

/* The shell completions read this output. */
void print_help(const struct args *args);

/* These report the mistake, suggest the nearest name and return the exit status. A NULL word is a
 * missing subcommand. */
int unknown_command(const struct args *args, const char *word);
int unknown_option(const struct args *args, const char *word);

#endif
