/* holdfast break */
#include "commands.h"
#include "json.h"
#include "report.h"
#include "text.h"

int break_command(const struct args *args, hf_client *client)
{
    const char *name = args->operands[0];
    int64_t token = args->number[OPT_TOKEN];
    bool now = given(args, OPT_NOW);
    if (!token && !given(args, OPT_FORCE))
        return fail(EX_USAGE, "say which hold to break: --token with the token that "
                              "'holdfast status' shows, or --force for all");

    unsigned flags = (token ? 0 : HF_BREAK_ALL) | (now ? HF_BREAK_NOW : 0);
    const char *reason = args->text[OPT_REASON];
    int noted;
    hf_status result = hf_break_with_reason(client, name, token, flags, reason, &noted);
    if (result != HF_OK)
        return report(result);
    if (!noted)
        say(reason ? NORMAL : VERBOSE, "the holder may not learn who broke '%s', or why: %s", name,
            hf_last_error());

    if (given(args, OPT_JSON))
        return print_json(json_pack("{s:s, s:o, s:b}", "name", name, "token",
                                    json_known(token, token), "now", now));
    if (verbosity != QUIET)
        puts(now ? "Removed. The holder may go on working until its next renewal."
                 : "Revoked. The holder stops at its next renewal, and the lock is free once it "
                   "lets go or its lease ends.");
    return 0;
}
