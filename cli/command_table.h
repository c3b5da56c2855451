/* The table of subcommands. */
#ifndef HOLDFAST_CLI_COMMAND_TABLE_H
#define HOLDFAST_CLI_COMMAND_TABLE_H

#include "command_line.h"

/* Ends with a NULL name. */
extern const struct command command_table[];

#endif
