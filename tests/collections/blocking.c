/* Pops that wait. */
#include <glob.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "elements.h"

struct popper {
    hf_client *client;
    int64_t wait_ms;
    hf_cancel *cancel;
    pthread_t thread;
    hf_status status;
    hf_element element;
};

static void *pop(void *arg)
{
    struct popper *it = arg;
    it->status = hf_queue_pop(it->client, "c", HF_FRONT, it->wait_ms, it->cancel, &it->element);
    return NULL;
}

static void start_popper(struct popper *it, hf_client *client, int64_t wait_ms, hf_cancel *cancel)
{
    *it = (struct popper){.client = client, .wait_ms = wait_ms, .cancel = cancel};
    assert_int_equal(pthread_create(&it->thread, NULL, pop, it), 0);
}

static hf_status join_popper(struct popper *it)
{
    assert_int_equal(pthread_join(it->thread, NULL), 0);
    assert_int_equal(it->element.data != NULL, it->status == HF_OK);
    free(it->element.data);
    return it->status;
}

static int count_descriptors(void)
{
    glob_t found;
    assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &found), 0);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(a_pop_waits_until_its_deadline_in_few_requests)
{
    hf_client *client = open_client(0);
    assert_number(hf_queue_length(client, "c", &number), 0); /* it may log in, and create tables */
    uint64_t requests = info_of(client).round_trips;
    int64_t started = now_ms();
    assert_status(hf_queue_pop(client, "c", HF_FRONT, 400, NULL, &(hf_element){0}), HF_BUSY);
    assert_true(now_ms() - started >= 400);
    assert_in_range(info_of(client).round_trips - requests, 1, 8);
    assert_status(hf_queue_pop(client, "c", HF_FRONT, 1, NULL, &(hf_element){0}), HF_BUSY);
}

TEST(a_timeout_or_cancel_that_races_with_a_push_loses_nothing)
{
    hf_client *client = open_client(0);
    hf_client *pusher = open_client(0);
    for (int round = 0; round < 60; round++) {
        bool timed = round % 2;
        hf_cancel *cancel;
        assert_ok(hf_cancel_new(&cancel));
        struct popper popper;
        start_popper(&popper, client, timed ? 2 : HF_FOREVER, cancel);
        usleep((useconds_t)round * 60);
        if (round % 4 == 0)
            hf_cancel_fire(cancel);
        assert_ok(hf_queue_push(pusher, "c", HF_BACK, TEXT("x")));
        if (!timed)
            hf_cancel_fire(cancel);
        if (join_popper(&popper) != HF_OK) {
            assert_status(popper.status, timed ? HF_BUSY : HF_CANCELLED);
            assert_element(hf_queue_pop(pusher, "c", HF_FRONT, HF_TRY, NULL, &element), "x");
        }
        assert_number(hf_queue_length(pusher, "c", &number), 0);
        hf_cancel_free(cancel);
    }
}

TEST(blocked_pops_delay_no_renewal_and_each_gets_one_element)
{
    hf_client *client = open_client(SHORT_LEASE_MS);
    hf_hold hold = take(client, "lock", exclusive());
    struct popper poppers[24]; /* more than a client's pooled connections */
    for (size_t i = 0; i < COUNT(poppers); i++)
        start_popper(&poppers[i], client, HF_FOREVER, NULL);
    sleep_ms(SHORT_LEASE_MS + 200);
    assert_ok(hf_unlock(hold));

    for (size_t i = 0; i < COUNT(poppers); i++)
        assert_ok(hf_queue_push(client, "c", HF_BACK, TEXT("x")));
    for (size_t i = 0; i < COUNT(poppers); i++)
        assert_ok(join_popper(&poppers[i]));
    assert_number(hf_queue_length(client, "c", &number), 0);
}

TEST(on_sql_idle_pops_share_their_polls_and_a_few_connections)
{
    hf_client *client = open_client(0);
    assert_number(hf_queue_length(client, "c", &number), 0);
    struct popper poppers[64];
    uint64_t requests = info_of(client).round_trips;
    int descriptors = count_descriptors();
    int64_t started = now_ms();
    for (size_t i = 0; i < COUNT(poppers); i++)
        start_popper(&poppers[i], client, HF_FOREVER, NULL);
    sleep_ms(1000);
    /* Each pops once in 5 s. There are ten polls a second, and the rest is for logins. */
    requests = info_of(client).round_trips - requests;
    int64_t ms = now_ms() - started;
    assert_in_range(requests, 1, (1 + ms / 5000) * 2 * (int64_t)COUNT(poppers) + ms / 100);
    assert_in_range(count_descriptors(), descriptors, descriptors + 16);

    hf_client *pusher = open_client(0);
    for (size_t i = 0; i < COUNT(poppers); i++)
        assert_ok(hf_queue_push(pusher, "c", HF_BACK, TEXT("x")));
    for (size_t i = 0; i < COUNT(poppers); i++)
        assert_ok(join_popper(&poppers[i]));
}

TEST(a_shutdown_ends_blocked_pops_and_later_calls_and_takes_nothing)
{
    hf_client *client = open_client(0);
    hf_client *other = open_client(0);
    hf_cancel *unfired;
    assert_ok(hf_cancel_new(&unfired));
    struct popper poppers[2];
    start_popper(&poppers[0], client, HF_FOREVER, NULL);
    start_popper(&poppers[1], client, HF_FOREVER, unfired);
    while (info_of(client).round_trips < 4)
        sleep_ms(1);
    int64_t started = now_ms();
    hf_shutdown(client);
    for (size_t i = 0; i < COUNT(poppers); i++)
        assert_status(join_popper(&poppers[i]), HF_CANCELLED);
    assert_true(now_ms() - started < 4000); /* one wait on the store takes 5 s */

    assert_ok(hf_queue_push(other, "c", HF_BACK, TEXT("x")));
    assert_status(hf_queue_pop(client, "c", HF_FRONT, HF_TRY, NULL, &(hf_element){0}),
                  HF_CANCELLED);
    assert_status(hf_queue_push(client, "c", HF_BACK, TEXT("y")), HF_CANCELLED);
    assert_number(hf_queue_length(other, "c", &number), 1);
    hf_cancel_free(unfired);
}

/* Of a URL for the store's driver, or for Redis's if that has no server. */
static const char *url_start(void)
{
    const char *store = getenv("TEST_STORE");
    if (store && strstr(store, "postgres://"))
        return "postgres://u@";
    return store && strstr(store, "mysql://") ? "mysql://u@" : "redis://";
}

TEST(a_pop_that_is_still_connecting_ends_at_its_deadline_a_cancel_or_a_shutdown)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int mute = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(mute, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(mute, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
                     0);
    assert_int_equal(listen(mute, 8), 0);
    char url[64];
    snprintf(url, sizeof url, "%s127.0.0.1:%d/0?timeout=30s", url_start(), ntohs(address.sin_port));
    hf_client *client;
    hf_cancel *cancel;
    assert_ok(hf_open(url, &client));
    assert_ok(hf_cancel_new(&cancel));

    int64_t started = now_ms();
    struct popper poppers[3];
    int accepted[3];
    for (size_t i = 0; i < COUNT(poppers); i++) {
        start_popper(&poppers[i], client, i == 0 ? 50 : HF_FOREVER, i == 1 ? cancel : NULL);
        accepted[i] = accept(mute, NULL, NULL);
    }
    assert_status(join_popper(&poppers[0]), HF_UNAVAILABLE);
    hf_cancel_fire(cancel);
    assert_status(join_popper(&poppers[1]), HF_CANCELLED);
    hf_shutdown(client);
    assert_status(join_popper(&poppers[2]), HF_CANCELLED);
    assert_true(now_ms() - started < 20000);

    hf_close(client);
    hf_cancel_free(cancel);
    for (size_t i = 0; i < COUNT(accepted); i++)
        close(accepted[i]);
    close(mute);
}
