/* The subcommands, for the table in command_table.c. */
#ifndef HOLDFAST_CLI_COMMANDS_H
#define HOLDFAST_CLI_COMMANDS_H

#include "args.h"

int run_command(const struct args *args, hf_client *unopened);
int ls_command(const struct args *args, hf_client *client);
int status_command(const struct args *args, hf_client *client);
int watch_command(const struct args *args, hf_client *client);
int history_command(const struct args *args, hf_client *client);
int break_command(const struct args *args, hf_client *client);
int acquire_command(const struct args *args, hf_client *client);
int renew_command(const struct args *args, hf_client *client);
int release_command(const struct args *args, hf_client *client);
int doctor_command(const struct args *args, hf_client *client);
int metrics_command(const struct args *args, hf_client *client);
int schema_command(const struct args *args, hf_client *client);
int latch_set_command(const struct args *args, hf_client *client);
int latch_arrive_command(const struct args *args, hf_client *client);
int latch_wait_command(const struct args *args, hf_client *client);
int record_get_command(const struct args *args, hf_client *client);
int record_put_command(const struct args *args, hf_client *client);
int record_delete_command(const struct args *args, hf_client *client);

#endif
