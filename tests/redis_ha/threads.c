/* redis_threads URL ROUNDS [impatient]: 64 threads lock and unlock a name each. With "impatient",
 * every other thread has its calls cancelled at random moments. Prints the round trips. */
#include <holdfast.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 64 };

static hf_client *client;
static long rounds;

struct worker {
    pthread_t thread;
    char name[16];
    bool impatient;
};

static void expect(bool good, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "%s: %s\n", what, hf_last_error());
    _Exit(1);
}

static void *cancel_soon(void *cancel)
{
    usleep((useconds_t)(random() % 5000)); /* NOLINT(cert-msc30-c,cert-msc50-cpp) */
    hf_cancel_fire(cancel);
    return NULL;
}

static hf_status lock_impatiently(const char *name, hf_hold *hold)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    pthread_t canceller;
    expect(hf_cancel_new(&options.cancel) == HF_OK, "hf_cancel_new");
    expect(pthread_create(&canceller, NULL, cancel_soon, options.cancel) == 0, "pthread_create");
    hf_status status = hf_lock(client, name, HF_FOREVER, &options, hold);
    pthread_join(canceller, NULL);
    hf_cancel_free(options.cancel);
    return status;
}

/* A patient thread only tries, so it has no wait in which to get over another's failure. */
static void *work(void *arg)
{
    const struct worker *worker = arg;
    int64_t token = 0;
    for (long i = 0; i < rounds; i++) {
        hf_hold hold;
        hf_status status = worker->impatient ? lock_impatiently(worker->name, &hold)
                                             : hf_lock(client, worker->name, HF_TRY, NULL, &hold);
        if (worker->impatient && status == HF_CANCELLED)
            continue;
        expect(status == HF_OK, "hf_lock");
        expect(hf_token(hold) > token, "the token did not rise");
        token = hf_token(hold);
        /* It matches the token, so it shows that the grant was this thread's own reply. */
        expect(i % 10 != 0 || hf_renew(hold) == HF_OK, "hf_renew");
        expect(hf_unlock(hold) == HF_OK, "hf_unlock");
    }
    return NULL;
}

int main(int argc, char **argv)
{
    expect(argc >= 3 && hf_open(argv[1], &client) == HF_OK, "hf_open");
    rounds = strtol(argv[2], NULL, 10);
    static struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        snprintf(workers[i].name, sizeof workers[i].name, "n%d", i);
        workers[i].impatient = argc > 3 && i % 2;
        expect(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "pthread_create");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    hf_client_info info = HF_CLIENT_INFO_INIT;
    expect(hf_info(client, &info) == HF_OK, "hf_info");
    printf("%" PRIu64 "\n", info.round_trips);
    hf_close(client);
    return 0;
}
