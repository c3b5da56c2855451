/* Queues that lie side by side in a store. */
#include "queue.h"

enum { BACKLOG = 80, NEIGHBOURS = 2 };

struct street {
    hf_client *clients[2];
    atomic_uint joined;
    atomic_bool done;
};

static void *take_in_order(hf_client *client)
{
    for (unsigned number = 0; number < BACKLOG; number++) {
        hf_task *task;
        if (hf_task_take(client, QUEUE, HF_TRY, NULL, &task) != HF_OK)
            return strdup(hf_last_error());
        bool oldest = memcmp(task->data, &number, sizeof number) == 0;
        hf_task_finish(task->hold);
        hf_task_free(task);
        if (!oldest)
            return strdup("a newer task started first");
    }
    return NULL;
}

/* Its queue sorts just before QUEUE, and is empty but for a delay that ends now and then. So each
 * search for a task, or for an overdue one, runs on to the first row of QUEUE. */
static void *be_a_neighbour(struct street *street, bool adds)
{
    hf_client *client = street->clients[1];
    hf_task_add_options soon = {sizeof soon, NULL, 1};
    while (!street->done) {
        if (adds && hf_task_add(client, "p", NULL, 0, &soon, NULL) != HF_OK)
            return strdup(hf_last_error());
        hf_task *task;
        if (hf_task_take(client, "p", HF_TRY, NULL, &task) == HF_OK)
            hf_task_finish(task->hold);
        hf_task_free(task);
    }
    return NULL;
}

static void *move_in(void *arg)
{
    struct street *street = arg;
    unsigned me = street->joined++;
    if (me > 0)
        return be_a_neighbour(street, me == 1);
    void *failure = take_in_order(street->clients[0]);
    street->done = true;
    return failure;
}

TEST(takes_from_one_queue_leave_the_order_of_the_next_alone)
{
    static struct street street;
    for (size_t i = 0; i < COUNT(street.clients); i++)
        street.clients[i] = open_client_with("timeout=30s", NULL);
    for (unsigned number = 0; number < BACKLOG; number++)
        assert_ok(hf_task_add(street.clients[0], QUEUE, &number, sizeof number, NULL, NULL));
    run_threads(1 + NEIGHBOURS, move_in, &street);
}
