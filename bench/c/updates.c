/* bench-updates URL STRATEGY MS CLIENTS ROWS WORK_US WRITE_PERCENT: each client reads a random row
 * of the table `stock`, waits for WORK_US, and sometimes adds 1 to it. */
#include <err.h>
#include <holdfast/row.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "waits.h"

struct run {
    const char *url;
    hf_row_options options;
    int64_t ms, rows, work_us, write_percent;
    pthread_barrier_t start;
    _Atomic int64_t in_time, writes;
    struct waits waits;
};

struct update {
    int64_t work_us;
    bool writes;
};

static hf_status decide(hf_row *row, void *arg)
{
    const struct update *update = arg;
    int64_t amount;
    hf_status status = hf_row_get_integer(row, "amount", &amount);
    if (update->work_us > 0)
        sleep_ns(update->work_us * MICROSECOND);
    if (status != HF_OK || !update->writes)
        return status;
    return hf_row_set(row, hf_column_integer("amount", amount + 1));
}

static void apply(const struct run *run, hf_client *client, int64_t id, struct update update)
{
    hf_column key = hf_column_integer("id", id);
    must(hf_row_update(client, "stock", &key, 1, HF_FOREVER, &run->options, decide, &update));
}

static void work(int thread, void *arg)
{
    struct run *run = arg;
    unsigned short seed[3] = {1, 2, (unsigned short)thread};
    hf_client *client;
    must(hf_open(run->url, &client));
    apply(run, client, 0, (struct update){0}); /* connects */
    pthread_barrier_wait(&run->start);

    for (int64_t asked, end = now_ns() + run->ms * MILLISECOND; (asked = now_ns()) < end;) {
        struct update update = {run->work_us, nrand48(seed) % 100 < run->write_percent};
        apply(run, client, nrand48(seed) % run->rows, update);
        int64_t done = now_ns();
        run->writes += update.writes;
        run->in_time += done < end;
        add_wait(&run->waits, done - asked);
    }
    hf_close(client);
}

int main(int argc, char **argv)
{
    if (argc != 8)
        errx(64, "usage: bench-updates URL STRATEGY MS CLIENTS ROWS WORK_US WRITE_PERCENT");
    struct run run = {.url = argv[1],
                      .options = HF_ROW_OPTIONS_INIT,
                      .ms = number(argv[3]),
                      .rows = number(argv[5]),
                      .work_us = number(argv[6]),
                      .write_percent = number(argv[7])};
    run.options.strategy =
        strcmp(argv[2], "optimistic") == 0 ? HF_ROW_OPTIMISTIC : HF_ROW_PESSIMISTIC;
    run.options.version_column = "version";
    run.waits = new_waits(run.ms);
    int clients = (int)number(argv[4]);
    pthread_barrier_init(&run.start, NULL, (unsigned)clients);
    run_threads(clients, work, &run);
    printf("writes=%" PRId64 " in_time=%" PRId64 " ", (int64_t)run.writes, (int64_t)run.in_time);
    finish_reply(&run.waits);
    return 0;
}
