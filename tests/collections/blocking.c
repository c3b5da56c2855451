/* Pops that wait. */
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

TEST(a_pop_waits_until_its_deadline_without_polling)
{
    hf_client *client = open_client(0);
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
