#include "mix.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS_MAX = 64, SPELL_MS = 250 };

struct target {
    const char *name;
    const char *mode; /* of most claims; the others are exclusive */
};

/* clients.py has the same names. */
static const struct target quick[] = {
    {"/mutex-a", "x"}, {"/mutex-b", "x"}, {"/rw", "s0"}, {"/pool", "s3"}};
static const struct target slow[] = {{"/slow-mutex", "x"}, {"/slow-pool", "s3"}, {"/jobs", "x"}};

static struct mixer {
    pthread_t thread;
    hf_client *client;
    int number;
    unsigned process_seed;
    unsigned seed;
    bool met_outage; /* in its latest turn */
} mixers[THREADS_MAX];
static int mixer_count;
static atomic_bool stopping;
static _Atomic enum mix_pace pace;
static _Atomic int64_t pace_set_at;

static int below(struct mixer *mixer, int limit)
{
    return rand_r(&mixer->seed) % limit;
}

static bool one_in(struct mixer *mixer, int count)
{
    return below(mixer, count) == 0;
}

static pthread_t spawn(void *(*run)(void *), void *arg)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, arg) != 0)
        die("cannot start a thread");
    return thread;
}

static bool is_offered(const char *mode)
{
    const char *offered = getenv("TORTURE_SHARED_MODES");
    return !offered || strstr(offered, mode);
}

static struct turn turn_at(struct mixer *mixer, const struct target *target)
{
    struct turn turn = {mixer->client, mixer->number, .options = HF_LOCK_OPTIONS_INIT};
    snprintf(turn.name, sizeof turn.name, "%s", target->name);
    set_mode(&turn, one_in(mixer, 8) || !is_offered(target->mode) ? "x" : target->mode);
    turn.unlocks_by_event = one_in(mixer, 8);
    return turn;
}

void mix_choose_quick(struct turn *turn, unsigned *seed)
{
    const struct target *target = &quick[rand_r(seed) % 4];
    snprintf(turn->name, sizeof turn->name, "%s", target->name);
    set_mode(turn, is_offered(target->mode) ? target->mode : "x");
}

struct fuse {
    hf_cancel *cancel;
    int64_t length;
};

static void *burn(void *arg)
{
    struct fuse *fuse = arg;
    sleep_for(fuse->length);
    hf_cancel_fire(fuse->cancel);
    return NULL;
}

static hf_status lock_until_cancel(struct turn *turn, int64_t length)
{
    struct fuse fuse = {.length = length};
    if (hf_cancel_new(&fuse.cancel) != HF_OK)
        die("hf_cancel_new");
    turn->options.cancel = fuse.cancel;
    pthread_t thread = spawn(burn, &fuse);
    hf_status status = lock(turn, length / MS);
    pthread_join(thread, NULL);
    turn->options.cancel = NULL;
    hf_cancel_free(fuse.cancel);
    return status;
}

static hf_status lock_somehow(struct mixer *mixer, struct turn *turn)
{
    switch (below(mixer, 32)) {
    case 0:
        return lock_until_cancel(turn, below(mixer, 2 * MS));
    case 1:
        return lock(turn, HF_TRY);
    case 2:
        return lock(turn, 1 + below(mixer, 5));
    case 3:
        return lock(turn, 3000);
    default:
        return lock(turn, SPELL_MS);
    }
}

static void *trespass_from_here(void *turn)
{
    trespass(turn);
    return NULL;
}

static void *unlock_from_here(void *turn)
{
    unlock(turn);
    return NULL;
}

static void quick_turn(struct mixer *mixer, const struct target *target)
{
    struct turn turn = turn_at(mixer, target);
    turn.locks_by_event = one_in(mixer, 8);
    if (turn.locks_by_event || one_in(mixer, 16))
        turn.options.owner = one_in(mixer, 2) ? HF_OWNER_UNIQUE : (uint64_t)mixer->number;
    hf_status status = lock_somehow(mixer, &turn);
    mixer->met_outage = status == HF_UNAVAILABLE;
    if (status != HF_OK) {
        sleep_for(MS);
        return;
    }
    bool writes = turn.options.mode == HF_EXCLUSIVE && one_in(mixer, 16);
    bool late = writes && one_in(mixer, 4);
    if (writes)
        read_record(&turn);
    if (turn.options.owner != HF_OWNER_UNIQUE && one_in(mixer, 8))
        reenter(&turn);
    if (turn.options.owner == HF_OWNER_THREAD && one_in(mixer, 128))
        pthread_join(spawn(trespass_from_here, &turn), NULL);
    if (one_in(mixer, 16))
        sleep_for(below(mixer, 2 * MS));
    if (writes && !late)
        write_record(&turn);

    if (turn.options.owner != HF_OWNER_THREAD && one_in(mixer, 4))
        pthread_join(spawn(unlock_from_here, &turn), NULL);
    else
        unlock(&turn);
    if (one_in(mixer, 64))
        trespass(&turn);
    /* As a holder that was paused would: it may be accepted only if no successor has come by. */
    if (late) {
        sleep_for(below(mixer, 20 * MS));
        write_record(&turn);
    }
}

static void pair_turn(struct mixer *mixer)
{
    int first = below(mixer, 2);
    struct turn turns[] = {turn_at(mixer, &quick[first]), turn_at(mixer, &quick[1 - first])};
    if (lock_both(turns, below(mixer, 50)) == HF_OK) {
        unlock(&turns[0]);
        unlock(&turns[1]);
    }
}

static void brief_turn(struct mixer *mixer, const struct target *target)
{
    struct turn turn = turn_at(mixer, target);
    if (lock(&turn, HF_TRY) == HF_OK)
        unlock(&turn);
}

static void one_off_turn(struct mixer *mixer)
{
    char name[32];
    snprintf(name, sizeof name, "/once-%d", below(mixer, 1 << 30));
    brief_turn(mixer, &(struct target){name, "x"});
}

/* A process's threads move from name to name together, so that they form cohorts, and a name that a
 * fault has blocked does not stop them for long. */
static const struct target *target_of_spell(const struct mixer *mixer)
{
    unsigned seed = mixer->process_seed + (unsigned)(now() / MS / SPELL_MS);
    return &quick[rand_r(&seed) % 4];
}

static void *lock_and_exit(void *turn)
{
    lock(turn, 1000);
    return NULL;
}

static void watch(const struct turn *turn, int64_t length)
{
    for (int64_t end = now() + length; now() < end && check(turn);)
        sleep_for(20 * MS);
}

static void abandon(struct turn *turn)
{
    pthread_join(spawn(lock_and_exit, turn), NULL);
    if (!turn->token)
        return;
    int64_t lease_ms = hf_lease_ms(turn->hold);
    note(turn, "abandon", HF_OK, now(), lease_ms);
    watch(turn, 3 * lease_ms * MS);
    if (hf_check(turn->hold) == HF_LOST)
        unlock(turn);
}

static void slow_turn(struct mixer *mixer)
{
    struct turn turn = turn_at(mixer, &slow[below(mixer, 3)]);
    if (one_in(mixer, 16)) {
        abandon(&turn);
        return;
    }
    if (one_in(mixer, 8))
        turn.options.max_hold_ms = HF_LEASE_MIN_MS;
    hf_status status = lock(&turn, below(mixer, 2500));
    mixer->met_outage = status == HF_UNAVAILABLE;
    if (status != HF_OK)
        return;
    bool writes = turn.options.mode == HF_EXCLUSIVE;
    if (writes)
        read_record(&turn);
    watch(&turn, below(mixer, one_in(mixer, 4) ? 3000 : 1000) * MS);
    reenter(&turn);
    if (writes)
        write_record(&turn); /* held or not: the fence must decide */
    unlock(&turn);
}

static void *mix(void *arg)
{
    struct mixer *mixer = arg;
    while (!stopping) {
        int choice = below(mixer, 64);
        bool eased = mix_pace_now() == MIX_EASED;
        if (pace == MIX_STANDING_BACK || (eased && mixer->met_outage))
            sleep_for(10 * MS);
        else if (mixer->number == 1)
            slow_turn(mixer);
        else if (choice == 0)
            pair_turn(mixer);
        else if (choice == 1)
            one_off_turn(mixer);
        else if (choice == 2)
            brief_turn(mixer, &slow[below(mixer, 3)]);
        else
            quick_turn(mixer, choice < 8 ? &quick[below(mixer, 4)] : target_of_spell(mixer));
        mixer->met_outage &= eased; /* an earlier one may have been a fault's doing */
    }
    return NULL;
}

void mix_start(hf_client *client, int threads, unsigned seed)
{
    for (; mixer_count < threads && mixer_count < THREADS_MAX; mixer_count++) {
        struct mixer *mixer = &mixers[mixer_count];
        *mixer = (struct mixer){.client = client,
                                .number = mixer_count + 1,
                                .process_seed = seed,
                                .seed = seed * THREADS_MAX + (unsigned)mixer_count};
        mixer->thread = spawn(mix, mixer);
    }
}

void mix_set_pace(enum mix_pace wanted)
{
    pace_set_at = now();
    pace = wanted;
}

enum mix_pace mix_pace_now(void)
{
    enum mix_pace set = pace;
    return set == MIX_EASED && now() - pace_set_at <= MIX_EASING_DELAY_MS * MS ? MIX_FULL : set;
}

void mix_stop(void)
{
    stopping = true;
    while (mixer_count > 0)
        pthread_join(mixers[--mixer_count].thread, NULL);
}
