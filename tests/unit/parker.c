#include <unistd.h>

#include "base/call.h"
#include "test.h"

enum { SLEEPERS = 512, ROUNDS = 200 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hfi_parker parkers[SLEEPERS];
static atomic_uint parked;
static atomic_uint wakes;

static void *sleep_until_cancelled(void *arg)
{
    struct hfi_parker *parker = arg;
    pthread_mutex_lock(&mutex);
    parked++;
    while (!hfi_cancelled(parker->cancel)) {
        hfi_time until = hfi_after(hfi_now(), 900);
        hfi_park(parker, &mutex, until);
        wakes += hfi_now() < until;
    }
    pthread_mutex_unlock(&mutex);
    return NULL;
}

TEST(waking_one_of_a_crowd_that_shares_a_cancel_leaves_the_rest_asleep)
{
    hf_cancel *cancel;
    assert_ok(hf_cancel_new(&cancel));
    pthread_t threads[SLEEPERS];
    for (size_t i = 0; i < SLEEPERS; i++) {
        parkers[i].cancel = cancel;
        assert_int_equal(pthread_create(&threads[i], NULL, sleep_until_cancelled, &parkers[i]), 0);
    }
    while (parked < SLEEPERS)
        usleep(1000);
    for (size_t i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&mutex);
        hfi_unpark(&parkers[i]);
        pthread_mutex_unlock(&mutex);
        usleep(1000);
    }
    unsigned counted = wakes;
    hf_cancel_fire(cancel);
    for (size_t i = 0; i < SLEEPERS; i++)
        pthread_join(threads[i], NULL);
    hf_cancel_free(cancel);
    assert_in_range(counted, 1, 3 * ROUNDS);
}
