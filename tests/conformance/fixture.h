/* Helpers for tests that use only the public API, on the store in $TEST_STORE. */
#ifndef HOLDFAST_FIXTURE_H
#define HOLDFAST_FIXTURE_H

#include <holdfast/admin.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "either_api.h"
#include "test.h"

enum {
    PATIENCE_MS = 60000, /* a limit that only a broken product reaches */
    SLACK_MS = 3000,     /* what a busy machine may add to a bound that the product promises */
    SHORT_LEASE_MS = 2000,
    LONG_LEASE_MS = 30000
};

/* ZooKeeper has one lease for the session, and no gentle break. */
bool has_sessions(void);

/* For a test of which only a part needs a feature: see TEST_NEEDING(). */
bool store_has(const char *feature);

/* Clients are closed when the test's process exits, unless close_client() comes first. */
hf_client *open_client(int64_t lease_ms);
/* With more of the URL, such as "timeout=1s". */
hf_client *open_client_with(const char *parameters, const hf_client_options *options);
/* The same, by way of the link. */
hf_client *open_linked_client(const char *parameters);
void close_client(hf_client *client);
hf_client_info info_of(hf_client *client);

/* Calls a method of the link, such as "cut" or "heal", with a number after it if it takes one. */
void tell_link(const char *command);

/* Removes the hold from the store, and lets its client find that out. */
void lose(hf_client *client, const char *name, hf_hold hold);

bool readable(int fd, int wait_ms);

/* "/n" and the number, which is a name in every layout. It lasts until the thread's next call. */
const char *numbered(size_t number);

int64_t now_ms(void);
void sleep_ms(int64_t ms);

#define wait_until(condition)                                                                      \
    do {                                                                                           \
        int64_t give_up = now_ms() + PATIENCE_MS;                                                  \
        while (!(condition)) {                                                                     \
            assert_true(now_ms() < give_up);                                                       \
            sleep_ms(5);                                                                           \
        }                                                                                          \
    } while (0)

hf_lock_options exclusive(void);
hf_lock_options shared(uint32_t limit);
/* For a test that prefers a shared claim, but says something of an exclusive one too. */
hf_lock_options shared_if_offered(void);

/* Takes a lock that must be granted. */
hf_hold take(hf_client *client, const char *name, hf_lock_options options);
/* Tries a lock, and unlocks it if it was granted. */
hf_status probe(hf_client *client, const char *name, hf_lock_options options);
size_t count_claims(hf_client *client, const char *name);
/* Whether `client` waits behind the one holder. Only a store with a queue shows that to another. */
bool waits_behind(hf_client *client, hf_client *observer, const char *name);

/* hf_lock() on a thread of its own, which leaves the hold for any thread to unlock. */
struct waiter {
    hf_client *client;
    const char *name;
    int64_t wait_ms;
    hf_lock_options options;
    pthread_t thread;
    atomic_bool done;
    hf_status status;
    hf_hold hold;
};

void start_waiter(struct waiter *waiter, hf_client *client, const char *name,
                  hf_lock_options options);
/* Starts one on a new client, and returns once the store has found the lock busy. */
void queue_waiter(struct waiter *waiter, const char *name, hf_lock_options options);
hf_status join_waiter(struct waiter *waiter);

/* Runs `count` threads to their end. Each gets `arg`, and returns NULL or a failure from strdup().
 */
void run_threads(size_t count, void *(*run)(void *), void *arg);

/* The entries in a folder of /proc/self. */
size_t count_entries(const char *folder);

#endif
