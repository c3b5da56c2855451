#include "task_mix.h"

#include "task_actor.h"
#include "task_loop.h"

enum { ACTORS = 4, FIRST_THREAD = 200 };

static struct actor actors[ACTORS];
static int actor_count;

/* False once the actor is to stop. */
static bool pause_for(struct actor *actor, int64_t length)
{
    for (int64_t end = now() + length; !actor->stopping && (now() < end || !may_start(actor));)
        sleep_for(20 * MS);
    return !actor->stopping;
}

static void *produce(void *arg)
{
    static const char *const queues[] = {STEADY_QUEUE, STEADY_QUEUE, STEADY_QUEUE,
                                         FRAIL_QUEUE,  FRAIL_QUEUE,  COMMAND_QUEUE};
    struct actor *actor = arg;
    for (int next = roll(actor, 6); pause_for(actor, roll(actor, 700) * MS); next++) {
        struct addition addition;
        plan_addition(actor, queues[next % 6], &addition);
        add(&addition, NULL);
    }
    return NULL;
}

/* It nearly always has a delivery, for a kill or a pause to meet. One in three it keeps until that
 * is lost, and for a while after, so that its finish may find a successor at work. */
static void *work_slowly(void *arg)
{
    struct actor *actor = arg;
    struct turn turn = {.client = actor->client, .thread = actor->number};
    for (int count = roll(actor, 3); pause_for(actor, 0); count++) {
        bool overstays = count % 3 == 0;
        if (take(&turn, STEADY_QUEUE, 1000, overstays ? HF_LEASE_MIN_MS : 0, false) != HF_OK) {
            sleep_for(20 * MS);
            continue;
        }
        int64_t end = now() + (overstays ? 5000 : roll(actor, 3000)) * MS;
        while (check(&turn) && now() < end && !actor->stopping)
            sleep_for(50 * MS);
        if (overstays)
            pause_for(actor, roll(actor, 500) * MS);
        end_task(&turn, overstays ? FINISH : choose_outcome(actor));
    }
    return NULL;
}

static void *work_quickly(void *arg)
{
    struct actor *actor = arg;
    struct turn turn = {.client = actor->client, .thread = actor->number};
    while (pause_for(actor, roll(actor, 400) * MS))
        if (take(&turn, FRAIL_QUEUE, choose_short_wait_ms(actor), 0, false) == HF_OK)
            end_task(&turn, choose_outcome(actor));
    return NULL;
}

void task_mix_start(hf_client *client, unsigned seed)
{
    static void *(*const roles[ACTORS])(void *) = {produce, work_slowly, work_quickly, task_loop};
    for (; actor_count < ACTORS; actor_count++) {
        struct actor *actor = &actors[actor_count];
        actor->client = client;
        actor->number = FIRST_THREAD + actor_count;
        actor->seed = seed * ACTORS + (unsigned)actor_count;
        if (pthread_create(&actor->thread, NULL, roles[actor_count], actor) != 0)
            die("cannot start a thread");
    }
}

void task_mix_stop(void)
{
    for (int i = 0; i < actor_count; i++)
        actors[i].stopping = true;
}

void task_mix_join(void)
{
    while (actor_count > 0)
        pthread_join(actors[--actor_count].thread, NULL);
}
