#include "scenario.h"

#include "app/process.h"
#include "app/request.h"
#include "check/hold.h"
#include "store/listener.h"
#include "store/network.h"

/* A process opens up to two clients. */
enum { PROCESSES_MAX = CLIENTS_MAX / 2 };

/* Each run has only some kinds of fault, so that one kind does not excuse the effects of another.
 */
static struct faults {
    bool pauses;
    bool shortages;
    bool outages;
    bool crashes;
    bool restarts;
    struct timer timer;
    unsigned process_count;
    struct process *processes[PROCESSES_MAX];
} faults;

static void choose_store(void)
{
    world.has_batch = !one_in(4);
    world.has_keep_waiting = !one_in(4);
    world.batches_at_once = PICK(0, 0, 1, 2);
    world.shards = PICK(1, 1, 2, 3);
    world.wakes_grant = !one_in(4);
    world.reserves_tokens = !one_in(8);
    world.shortfall_ms = one_in(4) ? spread(1, 20) : 0;
    world.longest_lease_ms = one_in(10) ? 2000 : HF_LEASE_MAX_MS;
    world.poll_ms = one_in(16) ? 200 : 0;
    world.latency = spread(40 * US, 2 * MS);
    if (one_in(6)) {
        world.session_ms = PICK(1000, 2000, 4000);
        world.shards = 1;
        world.has_keep_waiting = false;
        world.poll_ms = 0;
    }
    TRACE("store: batch %d, keep_waiting %d, %u batches at once, %u shards, session %ld, "
          "shortfall %ld, poll %ld, latency %.6f",
          world.has_batch, world.has_keep_waiting, world.batches_at_once, world.shards,
          world.session_ms, world.shortfall_ms, world.poll_ms, seconds(world.latency));
}

static void choose_work(void)
{
    bool mob = world.has_batch && one_in(150); /* more than a batch holds */
    bool crowd = mob || one_in(8);
    habits = (struct habits){.locks_each = PICK(2, 4, 6)};
    habits.alike = one_in(5);
    habits.burst = mob ? 400 : crowd ? 20 : habits.alike ? 8 : PICK(1, 2, 4);
    if (crowd && !world.has_batch) /* or its backlog alone would outlast the checks' slack */
        world.latency /= 4;
    habits.long_hold_odds = habits.alike ? 32 : PICK(2, 4, 16);
    habits.cancel_odds = PICK(0, 3, 10);
    habits.key_odds = PICK(0, 2, 8);
    habits.callback_odds = PICK(0, 0, 3);
    habits.max_hold_odds = PICK(0, 0, 4);
    habits.amend_odds = PICK(0, 0, 2, 4);
    habits.break_odds = PICK(0, 0, 0, 4);
    habits.exit_odds = PICK(0, 8, 24);
    habits.shutdown_odds = PICK(0, 0, 3);
    world.common_names = mob ? 200 : crowd ? PICK(4, 12, 24) : PICK(1, 1, 2, 3, 5);
    for (unsigned i = 0; i < world.common_names; i++) {
        struct name *name = name_new();
        name->shared_percent = PICK(0, 0, 40, 90);
        name->limit = PICK(0, 2, 3);
        name->denied = i > 0 && one_in(16);
        TRACE("%s is on shard %u", name->text, name->shard);
    }
}

static void start_process(int64_t delay)
{
    if (faults.process_count == PROCESSES_MAX)
        return;
    struct process *process = faults.processes[faults.process_count++] = application_start(delay);
    process->pause_odds = faults.pauses ? PICK(0, 300, 3000) : 0;
    process->shortage_odds = faults.shortages ? PICK(8, 32, 128) : 0;
    process->faults_end = world.calm_from;
}

/* Of one shard or all, for one client or all. */
static void cause_outage(void)
{
    int64_t until = run.now + spread(20 * MS, 8 * SECOND);
    bool silent = !one_in(3);
    bool one_client = one_in(2);
    bool one_shard = world.shards > 1 && !one_in(4);
    unsigned client = below(world.client_count);
    unsigned shard = below(world.shards);
    count_fault(one_shard && silent ? COUNT_SILENT_SHARDS : COUNT_OUTAGES);
    for (unsigned i = 0; i < world.client_count; i++)
        for (unsigned j = 0; j < world.shards; j++)
            if ((!one_client || i == client) && (!one_shard || j == shard))
                network_cut(world.clients[i], j, until, silent);
}

static void restart_empty(void)
{
    TRACE("fault: the store restarts empty");
    count_fault(COUNT_EMPTY_RESTARTS);
    server_restart_empty();
    for (unsigned i = 0; i < world.client_count; i++)
        for (unsigned j = 0; j < world.shards; j++)
            network_cut(world.clients[i], j, run.now + 20 * MS, false);
}

static void strike(struct timer *timer)
{
    if (run.now >= world.calm_from)
        return;
    struct process *process = faults.processes[below(faults.process_count)];
    if (faults.pauses && one_in(3) && !process->crashed)
        process_pause(process);
    if (faults.outages && one_in(2))
        cause_outage();
    if (faults.restarts && one_in(6))
        restart_empty();
    if (faults.crashes && one_in(4) && process->threads) {
        TRACE("fault: p%u crashes", process->id);
        count_fault(COUNT_CRASHES);
        process_crash(process);
        start_process(time_to_think());
    }
    timer_set(timer, run.now + spread(20 * MS, 3 * SECOND));
}

static void choose_faults(void)
{
    faults = (struct faults){.timer.fire = strike};
    world.calm_from = run.now + between(SECOND, 10 * SECOND);
    world.wake_odds = PICK(0, 1, 4);
    world.one_mishap_each = one_in(8);
    world.message_odds = world.one_mishap_each ? 3 : PICK(0, 0, 4, 16, 64);
    if (world.one_mishap_each)
        return;
    faults.pauses = one_in(3);
    faults.shortages = one_in(8);
    faults.outages = one_in(3);
    faults.crashes = one_in(4);
    faults.restarts = one_in(16);
    timer_set(&faults.timer, run.now + spread(MS, 2 * SECOND));
}

bool simulate(uint64_t seed, bool tracing)
{
    run_begin(seed, tracing);
    count(COUNT_SEEDS);
    if (setjmp(run.on_failure)) {
        count(COUNT_FAILURES);
        return false;
    }
    int64_t began = run.now;
    memory_begin();
    scheduler_begin();
    descriptors_begin();
    server_begin(listener_send_wake);
    world = (struct world){0};
    choose_store();
    choose_work();
    choose_faults();
    for (unsigned left = habits.burst > 100 ? 2 : PICK(1, 2, 2, 3, 3, 4, 6); left > 0; left--)
        start_process(time_to_think() / 4);

    scheduler_run();

    check_history();
    for (unsigned i = 0; i < faults.process_count; i++)
        application_check_leaks(faults.processes[i]);
    memory_check_freed();
    run.counts[COUNT_VIRTUAL_MS] = (uint64_t)((run.now - began) / MS);
    return true;
}
