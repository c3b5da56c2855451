#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "command_table.h"
#include "complete.h"
#include "help.h"
#include "json.h"
#include "report.h"
#include "signals.h"

/* A connection must not take the number of a closed standard stream, and receive what is printed.
 * The stand-in fails every use, and a job finds the stream closed again. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

static int print_version(const struct args *args)
{
    if (given(args, OPT_JSON))
        return print_json(json_pack("{s:s}", "version", hf_version()));
    printf("holdfast %s\n", hf_version());
    return 0;
}

static int dispatch(const struct args *args)
{
    if (given(args, OPT_HELP)) {
        print_help(args);
        return 0;
    }
    if (given(args, OPT_VERSION))
        return print_version(args);
    if (args->command->options & WITH(COMMAND))
        return args->command->run(args, NULL);

    hf_client *client;
    int status = report(client_open(args, &client));
    if (status == 0)
        status = args->command->run(args, client);
    hf_close(client);
    return status;
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    if (argc == 4 && strcmp(argv[1], COMPLETE_WORD) == 0)
        return complete_names(argv[2], argv[3]);
    struct args args;
    int status = args_parse(&args, command_table, argc, argv);
    if (status != 0)
        return status;
    if (given(&args, OPT_QUIET))
        verbosity = QUIET;
    if (given(&args, OPT_VERBOSE))
        verbosity = VERBOSE;

    status = dispatch(&args);
    die_if_ctrl_c(status);
    return status == EX_IOERR || flush_output() != 0 ? EX_IOERR : status;
}
