#include "task_actor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mix.h"

enum { SHARED_IDS = 3, SMALLEST_VALUE = 8 };

int roll(struct actor *actor, int limit)
{
    return rand_r(&actor->seed) % limit;
}

bool may_start(const struct actor *actor)
{
    return !actor->stopping && mix_pace_now() == MIX_FULL;
}

void plan_addition(struct actor *actor, const char *queue, struct addition *addition)
{
    *addition = (struct addition){.turn = {.client = actor->client, .thread = actor->number},
                                  .queue = queue};
    if (strcmp(queue, STEADY_QUEUE) == 0 && roll(actor, 4) == 0)
        snprintf(addition->id, sizeof addition->id, "shared-%d", roll(actor, SHARED_IDS));
    else if (roll(actor, 2))
        snprintf(addition->id, sizeof addition->id, "own-%" PRId64 "-%d", now(),
                 roll(actor, 1 << 30));
    if (roll(actor, 8) == 0)
        addition->delay_ms = 1 + roll(actor, 600);
    addition->size = SMALLEST_VALUE + (size_t)roll(actor, roll(actor, 32) ? 100 : 40000);
}

enum outcome choose_outcome(struct actor *actor)
{
    static const enum outcome others[] = {FAIL, FAIL, PUT_BACK, UNLOCK};
    return roll(actor, 4) ? FINISH : others[roll(actor, 4)];
}

int64_t choose_short_wait_ms(struct actor *actor)
{
    static const int64_t waits_ms[] = {HF_TRY, 2, 250, 1000};
    return waits_ms[roll(actor, 4)];
}
