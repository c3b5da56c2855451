/* holdfast latch set, arrive and wait */
#include <holdfast/latch.h>

#include "commands.h"
#include "json.h"
#include "report.h"
#include "signals.h"

static int answer(const struct args *args, hf_status result, const hf_latch *latch)
{
    if (result != HF_OK || !given(args, OPT_JSON))
        return report(result);
    return print_json(json_pack("{s:s, s:I, s:I}", "name", args->operands[0], "count",
                                (json_int_t)latch->count, "arrived", (json_int_t)latch->arrived));
}

int latch_set_command(const struct args *args, hf_client *client)
{
    int64_t count;
    int status = args_integer("N", args->operands[1], 1, HF_LATCH_MAX, &count);
    if (status != 0)
        return status;
    hf_latch latch;
    unsigned flags = given(args, OPT_AFRESH) ? HF_LATCH_AFRESH : 0;
    hf_status result = hf_latch_set(client, args->operands[0], count, flags, &latch);
    if (result != HF_CONFLICT)
        return answer(args, result, &latch);
    say(NORMAL, "%s; --afresh forgets them", hf_last_error());
    return exit_status_of(result);
}

int latch_arrive_command(const struct args *args, hf_client *client)
{
    hf_latch latch;
    return answer(args, hf_latch_arrive(client, args->operands[0], args->text[OPT_ID], &latch),
                  &latch);
}

int latch_wait_command(const struct args *args, hf_client *client)
{
    hf_cancel *cancel = cancel_on_signals();
    if (!cancel)
        return no_memory();
    hf_latch latch;
    hf_status result = hf_latch_wait(client, args->operands[0], args_wait_ms(args), cancel, &latch);
    return result == HF_CANCELLED ? interrupted() : answer(args, result, &latch);
}
