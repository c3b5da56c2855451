/* The subcommands for tasks, for the table in command_table.c. */
#ifndef HOLDFAST_CLI_TASKS_COMMANDS_H
#define HOLDFAST_CLI_TASKS_COMMANDS_H

#include "args.h"

int task_add_command(const struct args *args, hf_client *client);
int task_work_command(const struct args *args, hf_client *unopened);
int task_ls_command(const struct args *args, hf_client *client);
int task_retry_command(const struct args *args, hf_client *client);
int task_discard_command(const struct args *args, hf_client *client);

#endif
