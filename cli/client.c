#include "client.h"

#include "report.h"

/* Long enough for a job to outlast a store's failover. */
enum { DEFAULT_LEASE_MS = 120000 };

static void log_line(hf_log_level level, const char *message, void *arg)
{
    (void)arg;
    if (level != HF_LOG_DEBUG)
        say(VERBOSE, "%s", message);
}

hf_status client_open(const struct args *args, hf_client **client)
{
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.lease_ms = args->number[OPT_LEASE];
    options.default_lease_ms = DEFAULT_LEASE_MS;
    options.log = verbosity == VERBOSE ? log_line : NULL;
    hf_status status = hf_open_with(args->text[OPT_STORE], &options, client);
    if (status == HF_OK && verbosity == VERBOSE) {
        hf_client_info info = client_info(*client);
        say(VERBOSE, "using %s in the namespace '%s', from %s", info.store, info.space,
            info.origin);
    }
    return status;
}

hf_client_info client_info(hf_client *client)
{
    hf_client_info info = HF_CLIENT_INFO_INIT;
    hf_info(client, &info);
    if (!info.origin)
        info.origin = "--store";
    return info;
}
