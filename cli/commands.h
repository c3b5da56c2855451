/* The subcommands, for the table in commands.c. */
#ifndef HOLDFAST_CLI_COMMANDS_H
#define HOLDFAST_CLI_COMMANDS_H

#include "args.h"

int run_command(const struct args *args, hf_client *unopened);

#endif
