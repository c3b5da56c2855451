/* Many changes, in one thread and in several. */
#include "elements.h"

enum { CHANGES = 450 };

struct model {
    int elements[CHANGES];
    int length;
    int visited;
};

static int compare_next(const void *data, size_t size, void *arg)
{
    struct model *model = arg;
    assert_true(model->visited < model->length);
    assert_int_equal(size, sizeof(int));
    assert_memory_equal(data, &model->elements[model->visited++], size);
    return 0;
}

static void insert(hf_client *client, struct model *model, int index, int element)
{
    assert_ok(hf_list_insert(client, "c", index, &element, sizeof element));
    int *at = &model->elements[index];
    memmove(at + 1, at, (size_t)(model->length++ - index) * sizeof *at);
    *at = element;
}

static void remove_one(hf_client *client, struct model *model, int index, bool by_value)
{
    int *at = &model->elements[index];
    assert_ok(by_value ? hf_list_remove(client, "c", at, sizeof *at)
                       : hf_list_remove_at(client, "c", index));
    memmove(at, at + 1, (size_t)(--model->length - index) * sizeof *at);
}

/* On SQL, inserts at one spot use up the gaps between the elements there. */
TEST(a_long_list_keeps_its_order_wherever_the_inserts_crowd)
{
    hf_client *client = open_client(0);
    static struct model model;
    unsigned seed = 1;
    for (int i = 0; i < CHANGES; i++) {
        int length = model.length;
        const int spots[] = {length - 1, 1, length / 2, rand_r(&seed) % (length + 1)};
        if (i % 10 == 9)
            remove_one(client, &model, (int[]){0, length - 1, length / 3}[i % 3], i % 4 == 1);
        else
            insert(client, &model, length < 2 ? 0 : spots[i / 60 % 4], i);
    }
    assert_ok(hf_list_range(client, "c", 0, -1, compare_next, &model));
    assert_int_equal(model.visited, model.length);
    model.visited = 100;
    assert_ok(hf_list_range(client, "c", 100, 355, compare_next, &model));
    assert_int_equal(model.visited, 356);
}

enum { THREADS = 6, ROUNDS = 25 };

struct worker {
    hf_client *client;
    atomic_int *popped;
    pthread_t thread;
    int first;
    hf_status status;
};

/* The queue and the set are forever being emptied and made again. */
static hf_status work_once(struct worker *it, int number)
{
    hf_element element = {0};
    hf_status status = hf_queue_push(it->client, "q", HF_BACK, &number, sizeof number);
    if (status == HF_OK)
        status = hf_queue_pop(it->client, "q", HF_FRONT, HF_TRY, NULL, &element);
    if (status == HF_OK)
        it->popped[*(int *)element.data]++;
    free(element.data);
    if (status == HF_OK)
        status = hf_set_add(it->client, "s", &number, sizeof number, NULL);
    if (status == HF_OK)
        status = hf_set_remove(it->client, "s", &number, sizeof number);
    return status == HF_OK ? hf_counter_add(it->client, "n", 1, NULL) : status;
}

static void *work(void *arg)
{
    struct worker *it = arg;
    for (int i = 0; i < ROUNDS && it->status == HF_OK; i++)
        it->status = work_once(it, it->first + i);
    if (it->status != HF_OK)
        fprintf(stderr, "%s\n", hf_last_error());
    return NULL;
}

TEST(clients_that_race_lose_and_repeat_nothing)
{
    static atomic_int popped[THREADS * ROUNDS];
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] =
            (struct worker){open_client_with("timeout=60s", NULL), popped, .first = i * ROUNDS};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
        assert_ok(workers[i].status);
    }
    for (size_t i = 0; i < COUNT(popped); i++)
        assert_int_equal(popped[i], 1);
    assert_number(hf_counter_get(workers[0].client, "n", &number), COUNT(popped));
    assert_number(hf_queue_length(workers[0].client, "q", &number), 0);
    assert_number(hf_set_size(workers[0].client, "s", &number), 0);
}
