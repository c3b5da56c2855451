#include "base/log.h"

#include <pthread.h>

#include "test.h"

static pthread_barrier_t barrier;
static size_t delivered;
static char last[64];

static void stall_once(hf_log_level level, const char *message, void *arg)
{
    (void)level;
    (void)arg;
    if (delivered++ == 0) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    strncpy(last, message, sizeof last - 1);
}

TEST(a_log_that_falls_behind_keeps_1024_messages_and_counts_the_rest)
{
    pthread_barrier_init(&barrier, NULL, 2);
    struct hfi_log *log = hfi_log_new(stall_once, NULL);
    hfi_log_add(log, HF_LOG_INFO, "first");
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < 1024 + 5; i++)
        hfi_log_add(log, HF_LOG_INFO, "more");
    pthread_barrier_wait(&barrier);
    hfi_log_free(log);
    assert_int_equal(delivered, 1 + 1024 + 1);
    assert_string_equal(last, "5 log messages were dropped");
}
