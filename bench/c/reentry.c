/* bench-reentry URL COUNT: re-enters and leaves a held lock COUNT times. Two calls of getppid()
 * mark that stretch for a tracer. */
#include <err.h>
#include <holdfast.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(64, "usage: bench-reentry URL COUNT");
    int64_t count = number(argv[2]);
    hf_client *client;
    hf_hold hold;
    must(hf_open(argv[1], &client));
    must(hf_lock(client, "reentry", HF_FOREVER, NULL, &hold));
    sleep_ns(200 * MILLISECOND); /* for the new watchdog thread to go to sleep */

    int64_t start = now_ns();
    getppid();
    for (int64_t i = 0; i < count; i++) {
        must(hf_lock(client, "reentry", HF_FOREVER, NULL, &hold));
        must(hf_unlock(hold));
    }
    getppid();
    printf("elapsed_ns=%" PRId64 "\n", now_ns() - start);
    hf_close(client);
    return 0;
}
