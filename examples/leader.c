/* leader NAME [TERMS]: of all the copies that run, one leads. When it dies or is cut off, the next
 * takes over. It uses the configured store, and stands for election TERMS times, or for ever. */
#include <holdfast.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

static void lead(hf_hold hold)
{
    printf("leading in term %" PRId64 "\n", hf_token(hold));
    /* A service would add this descriptor to its own event loop. */
    struct pollfd lost = {.fd = hf_lost_fd(hold), .events = POLLIN};
    while (hf_check(hold) == HF_OK)
        poll(&lost, 1, 1000);
    printf("stepping down: %s\n", hf_last_error());
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: leader NAME [TERMS]\n", stderr);
        return 64;
    }
    setlinebuf(stdout);
    hf_client *client;
    hf_status status = hf_open(NULL, &client);
    for (int64_t terms = argc > 2 ? strtoll(argv[2], NULL, 10) : INT64_MAX;
         terms > 0 && status == HF_OK; terms--) {
        hf_hold hold;
        status = hf_lock(client, argv[1], HF_FOREVER, NULL, &hold);
        if (status == HF_OK) {
            lead(hold);
            hf_unlock(hold);
        }
    }
    if (status != HF_OK)
        fprintf(stderr, "leader: %s\n", hf_last_error());
    hf_close(client);
    return status != HF_OK;
}
