#include "job/outcome.h"

#include <sys/wait.h>

#include "client.h"
#include "clock.h"
#include "job/launch.h"
#include "report.h"

static int explain_unrenewed(hf_client *client, const char *name)
{
    hf_client_info info = client_info(client);
    struct renewal_failure failure = latest_renewal_failure();
    if (*failure.cause && now_ms() - failure.time < info.lease_ms + info.timeout_ms)
        return fail(EXIT_LOST, "the lock '%s' was not renewed in time, so its job was stopped: %s",
                    name, failure.cause);
    return fail(EXIT_LOST, "the lock '%s' was not renewed on %s in time, so its job was stopped",
                name, info.store);
}

int outcome_report(const struct outcome *outcome, const struct args *args, hf_client *client,
                   const struct launch *launch)
{
    const char *name = args->operands[0];
    switch (outcome->ending) {
    case ENDED_ITSELF:
        break;
    case ENDED_AT_MAX_HOLD:
        return fail(EXIT_MAX_HOLD, "the job under '%s' was stopped at --max-hold %s", name,
                    args->text[OPT_MAX_HOLD]);
    case ENDED_LOST:
    case ENDED_UNRENEWED:
        return explain_unrenewed(client, name);
    case ENDED_WITH_OUTER:
        return fail(EXIT_LOST, "the outer hold of '%s' ended, so the nested job was stopped", name);
    case ENDED_UNWATCHED:
        return fail(EXIT_LOST,
                    "a process that guards the job under '%s' was killed, so the job "
                    "was stopped",
                    name);
    }
    if (outcome->error)
        return launch_fail(launch, outcome->error);
    int status = outcome->status;
    return WIFSIGNALED(status) ? EXIT_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

struct phrase outcome_failure(const struct outcome *outcome)
{
    struct phrase phrase = {""};
    int status = outcome->status;
    if (outcome->error)
        return phrase;
    if (outcome->ending != ENDED_ITSELF)
        return outcome->ending == ENDED_AT_MAX_HOLD ? (struct phrase){"--max-hold"}
                                                    : (struct phrase){"stopped"};
    if (WIFSIGNALED(status))
        snprintf(phrase.text, sizeof phrase.text, "signal %d", WTERMSIG(status));
    else if (status != 0)
        snprintf(phrase.text, sizeof phrase.text, "exit %d", WEXITSTATUS(status));
    return phrase;
}
