/* holdfast task retry, and holdfast task discard */
#include <holdfast/task.h>
#include <inttypes.h>
#include <stdio.h>

#include "json.h"
#include "report.h"
#include "tasks/commands.h"

static int print_count(const struct args *args, hf_status result, const char *done, int64_t count)
{
    if (result != HF_OK && count > 0)
        return fail(exit_status_of(result), "%s; %" PRId64 " had been %s by then", hf_last_error(),
                    count, done);
    if (result != HF_OK)
        return report(result);
    if (given(args, OPT_JSON))
        return print_json(
            json_pack("{s:s, s:I}", "queue", args->operands[0], done, (json_int_t)count));
    printf("%" PRId64 "\n", count);
    return 0;
}

int task_retry_command(const struct args *args, hf_client *client)
{
    int64_t count = 0;
    hf_status result = hf_task_retry(client, args->operands[0], args->operands[1], &count);
    return print_count(args, result, "retried", count);
}

/* An ID that is left out by mistake must not remove them all. */
int task_discard_command(const struct args *args, hf_client *client)
{
    const char *id = args->operands[1];
    if (id && given(args, OPT_ALL))
        return fail(EX_USAGE, "give either an ID or --all, not both");
    if (!id && !given(args, OPT_ALL))
        return fail(EX_USAGE, "give the ID of a dead task, or --all to discard every one");
    int64_t count = 0;
    hf_status result = hf_task_discard(client, args->operands[0], id, &count);
    return print_count(args, result, "discarded", count);
}
