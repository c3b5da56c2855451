/* The command's one client. */
#ifndef HOLDFAST_CLI_CLIENT_H
#define HOLDFAST_CLI_CLIENT_H

#include <holdfast.h>

#include "args.h"

/* Opens the store that the command line names, or else the configured one. */
hf_status client_open(const struct args *args, hf_client **client);

hf_client_info client_info(hf_client *client);

#endif
