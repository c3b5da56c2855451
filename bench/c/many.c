/* bench-many URL COUNT MS: takes COUNT locks on one thread, holds them for MS, and frees them. */
#include <err.h>
#include <holdfast.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

static int64_t renewals(hf_client *client)
{
    hf_client_info info = HF_CLIENT_INFO_INIT;
    must(hf_info(client, &info));
    return (int64_t)info.renewals;
}

static void report(const char *name, int64_t value)
{
    printf("%s=%" PRId64 " ", name, value);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(64, "usage: bench-many URL COUNT MS");
    int64_t count = number(argv[2]);
    hf_client *client;
    must(hf_open(argv[1], &client));
    must(hf_ping(client));
    int64_t kb_before = own_status("VmRSS:");
    hf_hold *holds = allocate((size_t)count, sizeof *holds);

    int64_t cpu_before = thread_cpu_ns();
    int64_t start = now_ns();
    for (int64_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "orders/%" PRId64, i);
        must(hf_lock(client, name, HF_TRY, NULL, &holds[i]));
    }
    report("lock_ns", now_ns() - start);

    int64_t renewals_before = renewals(client);
    start = process_cpu_ns();
    sleep_ns(number(argv[3]) * MILLISECOND);
    report("holding_cpu_ns", process_cpu_ns() - start);
    report("renewals", renewals(client) - renewals_before);
    report("threads", own_status("Threads:") - 1);
    report("bytes", (own_status("VmHWM:") - kb_before) * 1024);

    /* An unlock succeeds only if the lease never ran out and the store still had the claim. */
    int64_t lost = 0;
    start = now_ns();
    for (int64_t i = 0; i < count; i++)
        lost += hf_unlock(holds[i]) != HF_OK;
    report("unlock_ns", now_ns() - start);
    report("calling_cpu_ns", thread_cpu_ns() - cpu_before);
    printf("lost=%" PRId64 "\n", lost);
    hf_close(client);
    free(holds);
    return 0;
}
