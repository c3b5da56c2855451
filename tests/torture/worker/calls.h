/* The library's calls, each written to the history as it returns. The worker only reports; it is
 * the checker that judges. history.py describes the lines. */
#ifndef TORTURE_CALLS_H
#define TORTURE_CALLS_H

#include <holdfast/async.h>
#include <stdbool.h>

#define MS INT64_C(1000) /* times are in microseconds since boot */

/* One thread's dealings with one lock. */
struct turn {
    hf_client *client;
    int thread;
    char name[64];
    char facts[128]; /* of a task, for the start of each line's detail: "key=value "... */
    hf_lock_options options;
    hf_hold hold;
    int64_t token;
    bool locks_by_event; /* then the owner must not be the thread */
    bool unlocks_by_event;
};

int64_t now(void);
void sleep_for(int64_t length);
_Noreturn void die(const char *what);

/* Appends to FOLDER/ACTOR-PID.events from here on. */
void history_open(const char *folder, const char *actor);

/* Writes an event that ends now. */
void note(const struct turn *turn, const char *kind, hf_status status, int64_t start,
          int64_t value);

/* The same for a result that came from hf_events_next(). */
void note_event(const struct turn *turn, const char *kind, const hf_event *event, int64_t start,
                int64_t value);

/* Sets the mode from "x", or from "s" and a limit. */
void set_mode(struct turn *turn, const char *mode);

/* With options.cancel, that is due to fire after wait_ms, and the call itself has no limit. */
hf_status lock(struct turn *turn, int64_t wait_ms);
hf_status lock_both(struct turn turns[2], int64_t wait_ms);
void reenter(const struct turn *turn);
hf_status unlock(const struct turn *turn);

/* An unlock by one who is not the owner. */
void trespass(const struct turn *turn);

/* Records for how long the library promises the hold. False once it is lost. */
bool check(const struct turn *turn);

/* The name's record holds the token of its latest writer. Writes are guarded by the fence alone. */
hf_status read_record(const struct turn *turn);
hf_status write_record(const struct turn *turn);

#endif
