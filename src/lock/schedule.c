#include "lock/schedule.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/process.h"

hf_status hfi_schedule_prepare(struct hfi_schedule *schedule, size_t capacity, const char *name,
                               void *(*run)(void *), void *arg)
{
    if (capacity > schedule->capacity) {
        void *heap = reallocarray(schedule->heap, 2 * capacity + 1, sizeof(struct hfi_task *));
        if (!heap)
            return hfi_no_memory();
        schedule->heap = heap;
        schedule->capacity = 2 * capacity;
    }
    if (schedule->started)
        return HF_OK;

    schedule->alarm = HFI_NEVER;
    schedule->timer = hfi_timer_new();
    if (schedule->timer < 0)
        return hfi_fail(HF_NO_MEMORY, "cannot make a timer: %m");
    hf_status status = hfi_thread_start(&schedule->thread, name, run, arg);
    schedule->started = status == HF_OK;
    if (!schedule->started)
        close(schedule->timer);
    return status;
}

static void put(struct hfi_schedule *schedule, struct hfi_task *task, size_t place)
{
    schedule->heap[place] = task;
    task->place = place;
}

/* Moves `task` up or down from the gap at `place` to where it belongs. */
static void settle(struct hfi_schedule *schedule, struct hfi_task *task, size_t place)
{
    struct hfi_task **heap = schedule->heap;
    for (; place > 1 && heap[place / 2]->due > task->due; place /= 2)
        put(schedule, heap[place / 2], place);
    for (size_t child = 2 * place; child <= schedule->count; child = 2 * place) {
        if (child < schedule->count && heap[child + 1]->due < heap[child]->due)
            child++;
        if (heap[child]->due >= task->due)
            break;
        put(schedule, heap[child], place);
        place = child;
    }
    put(schedule, task, place);
}

void hfi_schedule_set(struct hfi_schedule *schedule, struct hfi_task *task, hfi_time due)
{
    task->due = due;
    settle(schedule, task, task->place ? task->place : ++schedule->count);
    hfi_schedule_wake(schedule, due);
}

void hfi_schedule_remove(struct hfi_schedule *schedule, struct hfi_task *task)
{
    if (!task->place)
        return;
    struct hfi_task *last = schedule->heap[schedule->count--];
    if (last != task)
        settle(schedule, last, task->place);
    task->place = 0;
}

struct hfi_task *hfi_schedule_first(const struct hfi_schedule *schedule)
{
    return schedule->count ? schedule->heap[1] : NULL;
}

/* The alarm only ever moves earlier here, so a stream of short holds makes no system call. */
void hfi_schedule_wake(struct hfi_schedule *schedule, hfi_time when)
{
    if (schedule->started && when < schedule->alarm) {
        schedule->alarm = when;
        hfi_timer_set(schedule->timer, when);
    }
}

void hfi_schedule_sleep(struct hfi_schedule *schedule, pthread_mutex_t *mutex, hfi_time until)
{
    struct hfi_task *first = hfi_schedule_first(schedule);
    schedule->alarm = first ? hfi_min(first->due, until) : until;
    hfi_timer_set(schedule->timer, schedule->alarm);
    struct pollfd timer = {.fd = schedule->timer, .events = POLLIN};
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
        close(schedule->timer);
    free(schedule->heap);
}
