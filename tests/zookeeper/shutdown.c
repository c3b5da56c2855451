/* zookeeper_shutdown URL [NAME]: takes NAME, if given. Then it makes every kind of call at once,
 * shuts the client down, and prints what each returned. Last it renews and unlocks NAME. After each
 * part, it prints an empty line and waits for one. */
#include <holdfast/admin.h>
#include <holdfast/record.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum call { LOCK, LOCK_WITH_CANCEL, PING, INSPECT, LIST, BREAK, TIME, DIAGNOSE, GET, PUT, CALLS };

static hf_client *client;
static hf_cancel *unfired;

static struct caller {
    pthread_t thread;
    enum call call;
    hf_status status;
} callers[CALLS];

static int ignore_lock(const hf_lock_info *lock, void *arg)
{
    (void)lock, (void)arg;
    return 0;
}

static void ignore_warning(const char *problem, const char *mend, void *arg)
{
    (void)problem, (void)mend, (void)arg;
}

static hf_status make_call(enum call call)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.cancel = unfired;
    hf_hold hold;
    switch (call) {
    case LOCK:
        return hf_lock(client, "a", HF_FOREVER, NULL, &hold);
    case LOCK_WITH_CANCEL:
        return hf_lock(client, "b", HF_FOREVER, &options, &hold);
    case PING:
        return hf_ping(client);
    case INSPECT:
        return hf_inspect(client, "c", ignore_lock, NULL);
    case LIST:
        return hf_list(client, "", ignore_lock, NULL);
    case BREAK:
        return hf_break(client, "c", 0, HF_BREAK_ALL | HF_BREAK_NOW);
    case TIME:
        return hf_store_time(client, &(int64_t){0});
    case DIAGNOSE:
        return hf_diagnose(client, ignore_warning, NULL);
    case GET:
        return hf_record_get(client, "k", 0, &(hf_record){0});
    default:
        return hf_record_put(client, "k", "v", 1, HF_VERSION_ANY, 0, NULL);
    }
}

static void *run(void *arg)
{
    struct caller *caller = arg;
    caller->status = make_call(caller->call);
    return NULL;
}

static void pause_for_test(void)
{
    puts("");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    hf_hold hold;
    if (argc < 2 || hf_open(argv[1], &client) != HF_OK || hf_cancel_new(&unfired) != HF_OK ||
        (argc > 2 && hf_lock(client, argv[2], HF_TRY, NULL, &hold) != HF_OK))
        return 1;
    pause_for_test();

    for (enum call call = 0; call < CALLS; call++) {
        callers[call].call = call;
        if (pthread_create(&callers[call].thread, NULL, run, &callers[call]) != 0)
            return 1;
    }
    usleep(300000); /* for them to block; the result is the same for one that has yet to */
    hf_shutdown(client);
    for (enum call call = 0; call < CALLS; call++) {
        pthread_join(callers[call].thread, NULL);
        puts(hf_status_text(callers[call].status));
    }
    pause_for_test();

    if (argc > 2) {
        puts(hf_status_text(hf_renew(hold)));
        puts(hf_status_text(hf_unlock(hold)));
        pause_for_test();
    }
    hf_close(client);
    hf_cancel_free(unfired);
    return 0;
}
