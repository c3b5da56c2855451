/* `holdfast __names SUBCOMMAND PREFIX`, which only the scripts in completions/ run. */
#ifndef HOLDFAST_CLI_COMPLETE_H
#define HOLDFAST_CLI_COMPLETE_H

#define COMPLETE_WORD "__names"

/* Prints, a line each, the names on the configured store that start with `prefix` and could be the
 * subcommand's first operand. It prints all of them or none, and never a message. Returns 0 if it
 * has printed all, EXIT_NO if it could not, and EX_USAGE if that operand is something else. */
int complete_names(const char *subcommand, const char *prefix);

#endif
