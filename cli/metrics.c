/* holdfast metrics */
#include <holdfast/metrics.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "report.h"

int metrics_command(const struct args *args, hf_client *client)
{
    char *text;
    int status = report(hf_metrics(client, args->operands[0], &text));
    if (status == 0)
        fputs(text, stdout);
    free(text);
    return status;
}
