/* holdfast task add */
#include <holdfast/task.h>
#include <limits.h>
#include <unistd.h>

#include "json.h"
#include "report.h"
#include "tasks/commands.h"
#include "text.h"
#include "value.h"

int task_add_command(const struct args *args, hf_client *client)
{
    const void *value;
    size_t size;
    int status = value_of(args->operands[1], &value, &size);
    if (status != 0)
        return status;

    const char *queue = args->operands[0];
    hf_task_add_options options = HF_TASK_ADD_OPTIONS_INIT;
    options.id = args->text[OPT_ID];
    options.delay_ms = args->number[OPT_DELAY];
    char id[HF_TASK_ID_SIZE];
    hf_status result = hf_task_add(client, queue, value, size, &options, id);
    if (result == HF_IN_DOUBT)
        return fail(EX_IOERR, "%s; to be sure, add it again with --id '%s'", hf_last_error(), id);
    if (result == HF_CONFLICT)
        say(NORMAL, "the task '%s' is already in '%s', so it was not added again", id, queue);
    else if (result != HF_OK)
        return report(result);

    if (given(args, OPT_JSON)) {
        status = print_json(
            json_pack("{s:s, s:s, s:b}", "queue", queue, "id", id, "added", result == HF_OK));
    } else {
        if (isatty(STDOUT_FILENO))
            make_printable(id, INT_MAX);
        puts(id);
    }
    if (status == 0)
        status = flush_output();
    if (status != 0) /* or the caller would add it a second time */
        say(QUIET, "the task '%s' is in '%s' all the same", id, queue);
    return status;
}
