#include "os/timer.h"

static struct slot {
    int64_t at;
    struct timer *timer;
} heap[1 << 16]; /* binary, from index 1 */
static size_t length;

void timers_begin(void)
{
    length = 0;
}

static void put(struct slot slot, size_t place)
{
    heap[place] = slot;
    slot.timer->place = place;
}

static void sift(struct slot slot, size_t place)
{
    for (; place > 1 && heap[place / 2].at > slot.at; place /= 2)
        put(heap[place / 2], place);
    for (size_t child; (child = 2 * place) <= length; place = child) {
        child += child < length && heap[child + 1].at < heap[child].at;
        if (heap[child].at >= slot.at)
            break;
        put(heap[child], place);
    }
    put(slot, place);
}

void timer_set(struct timer *timer, int64_t at)
{
    if (at != NEVER) {
        REQUIRE(length + 1 < LENGTH(heap), "spin", "%zu messages and timers are pending", length);
        sift((struct slot){at, timer}, timer->place ? timer->place : ++length);
    } else if (timer->place) {
        struct slot last = heap[length--];
        if (last.timer != timer)
            sift(last, timer->place);
        timer->place = 0;
    }
}

int64_t timers_next(void)
{
    return length ? heap[1].at : NEVER;
}

void timers_fire_due(void)
{
    while (timers_next() <= run.now) {
        struct timer *timer = heap[1].timer;
        timer_set(timer, NEVER);
        timer->fire(timer);
    }
}
