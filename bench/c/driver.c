/* Answers the runner's requests, as bench/README.md describes, for holdfast and the floors. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flight.h"
#include "workloads.h"

enum { OPEN_MAX = 32 };

static void *open_client(const char *url)
{
    hf_client *client;
    must(hf_open(url, &client));
    return client;
}

static void close_client(void *client)
{
    hf_close(client);
}

static void take(struct lock *lock)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.mode = lock->shared ? HF_SHARED : HF_EXCLUSIVE;
    must(hf_lock(lock->client, lock->name, HF_FOREVER, &options, &lock->hold));
}

static void release(struct lock *lock)
{
    must(hf_unlock(lock->hold));
}

static void pretend(struct lock *lock)
{
    (void)lock;
}

static const struct library holdfast = {"holdfast", open_client, close_client,
                                        take,       release,     fly_holdfast};

/* Shows that the workloads notice a lock that excludes nobody. */
static const struct library no_lock = {"no-lock", open_client, close_client,
                                       pretend,   pretend,     NULL};

static const struct library *const libraries[] = {
    &holdfast, &no_lock, &redis_floor, &lease_row, &lease_row_lazy_release, NULL};

static struct clients opened[OPEN_MAX];
static int open_count;

static const char *next_word(char **rest)
{
    const char *word = strsep(rest, " \n");
    if (!word)
        errx(1, "the request is too short");
    return word;
}

static int64_t next_number(char **rest)
{
    return number(next_word(rest));
}

static void open_clients(char **rest)
{
    const char *name = next_word(rest);
    const struct library *const *library = libraries;
    while (*library && strcmp((*library)->name, name) != 0)
        library++;
    if (!*library || open_count == OPEN_MAX)
        errx(1, "cannot open %s", name);
    const char *url = next_word(rest);
    struct clients *clients = &opened[open_count];
    *clients = (struct clients){.library = *library, .count = (int)next_number(rest)};
    clients->each = (void **)allocate((size_t)clients->count, sizeof(void *));
    for (int i = 0; i < clients->count; i++)
        clients->each[i] = (*library)->open(url);
    printf("id=%d\n", open_count++);
}

static void close_all(void)
{
    while (open_count > 0) {
        struct clients *clients = &opened[--open_count];
        for (int i = 0; i < clients->count; i++)
            clients->library->close(clients->each[i]);
        free((void *)clients->each);
    }
    puts("open=0");
}

static const struct clients *next_clients(char **rest)
{
    int64_t id = next_number(rest);
    if (id >= open_count)
        errx(1, "those clients are not open");
    return &opened[id];
}

static void answer(char *rest)
{
    const char *verb = next_word(&rest);
    if (strcmp(verb, "open") == 0) {
        open_clients(&rest);
    } else if (strcmp(verb, "close") == 0) {
        close_all();
    } else if (strcmp(verb, "load") == 0) {
        const struct clients *clients = next_clients(&rest);
        struct load load;
        load.ms = next_number(&rest);
        load.threads = next_number(&rest);
        load.names = next_number(&rest);
        load.work_us = next_number(&rest);
        load.readers = next_number(&rest);
        run_load(clients, &load);
    } else if (strcmp(verb, "flight") == 0) {
        const struct clients *clients = next_clients(&rest);
        int64_t ms = next_number(&rest);
        run_flight(clients, ms, next_number(&rest));
    } else if (strcmp(verb, "handover") == 0) {
        const struct clients *clients = next_clients(&rest);
        int64_t ms = next_number(&rest);
        run_handover(clients, ms, next_number(&rest));
    } else {
        errx(1, "unknown request: %s", verb);
    }
}

int main(void)
{
    for (char line[1024]; fgets(line, sizeof line, stdin); fflush(stdout))
        answer(line);
    return 0;
}
