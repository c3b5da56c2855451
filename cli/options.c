#include "options.h"

#include <holdfast/task.h>

#define TEXT(name) .kind = VALUE_TEXT, .value = (name)
#define DURATION .kind = VALUE_DURATION, .value = "DURATION"
#define INTEGER(name) .kind = VALUE_INTEGER, .value = (name)
#define QUEUEING_OR_SHARING (WITH(WAIT) | WITH(WAIT_FOR_STORE) | WITH(SHARED) | WITH(LIMIT))

_Static_assert(OPTION_COUNT <= 64, "a set of options must fit a uint64_t");

const struct option_spec option_specs[OPTION_COUNT] = {
    [OPT_COMMAND] = {"command", "run TEXT with /bin/sh", 'c', TEXT("TEXT")},
    [OPT_ID] = {"id", "the task's id, in place of a random one", TEXT("KEY")},
    [OPT_DELAY] = {"delay", "start it no sooner than this from now", DURATION,
                   .most = HF_TASK_DELAY_MAX_MS},
    [OPT_JOBS] = {"jobs", "run up to N tasks at once (default: 1)", 'j', INTEGER("N"), .least = 1,
                  .most = JOBS_MAX},
    [OPT_ATTEMPTS] = {"attempts", "keep a task as dead after N attempts (default: 5)", INTEGER("N"),
                      .least = 1, .most = INT32_MAX},
    [OPT_RETRY_DELAY] = {"retry-delay", "after a first failure; it doubles (default: 1s)", DURATION,
                         .least = 1, .most = 3600000},
    [OPT_DRAIN] = {"drain", .help = "exit once no task is ready, delayed or running"},
    [OPT_STATE] = {"state", "list all that are ready, delayed, running or dead", TEXT("STATE")},
    [OPT_ALL] = {"all", .help = "every dead task"},
    [OPT_NONBLOCK] = {"nonblock", "try once, and do not wait", 'n', .excludes = WITH(WAIT)},
    [OPT_WAIT] = {"wait", "wait no longer than this", 'w', DURATION},
    [OPT_BLOCK] = {"block", "wait for ever", .excludes = WITH(NONBLOCK) | WITH(WAIT)},
    [OPT_WAIT_FOR_STORE] = {"wait-for-store", "wait even for a store that has never answered",
                            .excludes = WITH(NONBLOCK)},
    [OPT_FRONT] = {"front", "use the front of the queue", .excludes = WITH(BACK)},
    [OPT_BACK] = {"back", .help = "use the back of the queue"},
    [OPT_EXCLUSIVE] = {"exclusive", "exclude every other holder (the default)", 'x',
                       .excludes = WITH(SHARED) | WITH(LIMIT)},
    [OPT_SHARED] = {"shared", "exclude only exclusive holders", .letter = 's'},
    [OPT_LIMIT] = {"limit", "share among N holders at most", INTEGER("N"), .least = 1,
                   .most = UINT32_MAX},
    [OPT_CONFLICT_EXIT_CODE] = {"conflict-exit-code", "exit with N, not 75, if the lock is busy",
                                'E', INTEGER("N"), .most = 255},
    [OPT_LEASE] = {"lease", "how long a hold lasts without a renewal", DURATION,
                   .least = HF_LEASE_MIN_MS, .most = HF_LEASE_MAX_MS},
    [OPT_GRACE] = {"grace", "time from TERM to KILL (default: lease / 6)", DURATION},
    [OPT_MAX_HOLD] = {"max-hold", "stop the job after this long", DURATION, .least = 1},
    [OPT_LABEL] = {"label", "what others see beside this host and pid", TEXT("TEXT")},
    [OPT_ONCE_PER] = {"once-per", "run on one host in each period, aligned to UTC", DURATION,
                      .least = 1, .excludes = QUEUEING_OR_SHARING | WITH(ONCE_FOR)},
    [OPT_ONCE_FOR] = {"once-for", "run on one host for each KEY, such as a date", TEXT("KEY"),
                      .excludes = QUEUEING_OR_SHARING},
    [OPT_RETRY_FAILED] = {"retry-failed", .help = "let only a success use up the period"},
    [OPT_TOKEN] = {"token", "the hold with this token, as `status` shows it", INTEGER("TOKEN"),
                   .least = 1, .excludes = WITH(FORCE)},
    [OPT_FORCE] = {"force", .help = "every hold, whatever its token"},
    [OPT_NOW] = {"now", .help = "free the lock before its holder has stopped"},
    [OPT_IF_VERSION] = {"if-version", "only if this is the version (0: absent)",
                        INTEGER("VERSION")},
    [OPT_FENCE] = {"fence", "refuse if a later token has been seen", INTEGER("TOKEN"), .least = 1},
    [OPT_ZERO] = {"zero", "end each element with a NUL, not a newline", 'z',
                  .excludes = WITH(JSON)},
    [OPT_JSON] = {"json", .help = "print JSON"},
    [OPT_STORE] = {"store", "the store, in place of the configured one", TEXT("URL")},
    [OPT_VERBOSE] = {"verbose", "say more on stderr", 'v', .excludes = WITH(QUIET)},
    [OPT_QUIET] = {"quiet", "say only what went wrong; busy is silent", .letter = 'q'},
    [OPT_HELP] = {"help", "show this help", .letter = 'h'},
    [OPT_VERSION] = {"version", "show the version", .letter = 'V'},
};
