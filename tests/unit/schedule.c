#include "lock/schedule.h"

#include "test.h"

TEST(the_schedule_always_offers_the_soonest_task)
{
    enum { TASKS = 50 };
    struct hfi_task tasks[TASKS] = {0};
    struct hfi_task *heap[TASKS + 1];
    struct hfi_schedule schedule = {.heap = heap, .capacity = TASKS};
    bool scheduled[TASKS] = {0};
    unsigned seed = 1;
    for (int step = 0; step < 20000; step++) {
        int i = rand_r(&seed) % TASKS;
        scheduled[i] = rand_r(&seed) % 3 != 0;
        if (scheduled[i])
            hfi_schedule_set(&schedule, &tasks[i], rand_r(&seed) % 100);
        else
            hfi_schedule_remove(&schedule, &tasks[i]);

        hfi_time soonest = HFI_NEVER;
        for (int j = 0; j < TASKS; j++)
            if (scheduled[j])
                soonest = hfi_min(soonest, tasks[j].due);
        struct hfi_task *first = hfi_schedule_first(&schedule);
        assert_true((first ? first->due : HFI_NEVER) == soonest);
        assert_true(!first || scheduled[first - tasks]);
    }
}
