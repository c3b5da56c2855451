#include "base/schedule.h"

#include <poll.h>
#include <unistd.h>

#include "base/process.h"

hf_status hfi_schedule_start(struct hfi_schedule *schedule)
{
    if (schedule->started || schedule->stopping)
        return HF_OK;
    schedule->wakes_at = HFI_NEVER;
    schedule->timerfd = hfi_timerfd_new();
    if (schedule->timerfd < 0)
        return hfi_fail(HF_NO_MEMORY, "cannot make a timer: %m");
    hf_status status =
        hfi_thread_start(&schedule->thread, schedule->name, schedule->run, schedule->arg);
    schedule->started = status == HF_OK;
    if (!schedule->started)
        close(schedule->timerfd);
    return status;
}

bool hfi_schedule_try_start(struct hfi_schedule *schedule)
{
    if (!schedule->started) {
        char message[HFI_MESSAGE_SIZE];
        hfi_save_error(message);
        if (hfi_schedule_start(schedule) != HF_OK)
            hfi_set_error("%s", message);
    }
    return schedule->started && !schedule->stopping;
}

void hfi_schedule_set(struct hfi_schedule *schedule, struct hfi_heap_node *node, hfi_time due)
{
    hfi_heap_put(&schedule->heap, node, due);
    hfi_schedule_wake(schedule, due);
}

/* The timerfd only ever moves earlier here, so a stream of short holds makes no system call. */
void hfi_schedule_wake(struct hfi_schedule *schedule, hfi_time when)
{
    if (schedule->started && when < schedule->wakes_at) {
        schedule->wakes_at = when;
        hfi_timerfd_set(schedule->timerfd, when);
    }
}

void hfi_schedule_sleep(struct hfi_schedule *schedule, pthread_mutex_t *mutex)
{
    schedule->wakes_at = hfi_heap_least(&schedule->heap);
    hfi_timerfd_set(schedule->timerfd, schedule->wakes_at);
    struct pollfd timer = {.fd = schedule->timerfd, .events = POLLIN};
    pthread_mutex_unlock(mutex);
    poll(&timer, 1, -1);
    pthread_mutex_lock(mutex);
}

void hfi_schedule_stop(struct hfi_schedule *schedule, pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    schedule->stopping = true;
    hfi_schedule_wake(schedule, 0);
    bool started = schedule->started;
    pthread_mutex_unlock(mutex);
    if (started && pthread_equal(schedule->thread, pthread_self()))
        pthread_detach(schedule->thread);
    else if (started)
        pthread_join(schedule->thread, NULL);
}

void hfi_schedule_free(struct hfi_schedule *schedule)
{
    if (schedule->started)
        close(schedule->timerfd);
}
