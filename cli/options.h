/* Every option of every subcommand. A name means the same thing wherever it is allowed. */
#ifndef HOLDFAST_CLI_OPTIONS_H
#define HOLDFAST_CLI_OPTIONS_H

#include <stdint.h>

/* In the order of --help. */
enum option_id {
    OPT_COMMAND,
    OPT_ID,
    OPT_DELAY,
    OPT_JOBS,
    OPT_ATTEMPTS,
    OPT_RETRY_DELAY,
    OPT_DRAIN,
    OPT_STATE,
    OPT_ALL,
    OPT_NONBLOCK,
    OPT_WAIT,
    OPT_BLOCK,
    OPT_WAIT_FOR_STORE,
    OPT_FRONT,
    OPT_BACK,
    OPT_EXCLUSIVE,
    OPT_SHARED,
    OPT_LIMIT,
    OPT_PERMITS,
    OPT_CONFLICT_EXIT_CODE,
    OPT_LEASE,
    OPT_GRACE,
    OPT_MAX_HOLD,
    OPT_HUP_RELOADS,
    OPT_LABEL,
    OPT_HANDLE,
    OPT_KEEP_ON_FAILURE,
    OPT_ON_LOST,
    OPT_ONCE_PER,
    OPT_ONCE_FOR,
    OPT_TZ,
    OPT_RETRY_FAILED,
    OPT_WITHIN,
    OPT_TOKEN,
    OPT_FORCE,
    OPT_NOW,
    OPT_REASON,
    OPT_STRICT,
    OPT_AFRESH,
    OPT_IF_VERSION,
    OPT_FENCE,
    OPT_ZERO,
    OPT_JSON,
    OPT_STORE,
    OPT_VERBOSE,
    OPT_QUIET,
    OPT_HELP,
    OPT_VERSION,
    OPTION_COUNT
};

/* A set of options is a mask: WITH(JSON) | WITH(FENCE). */
#define OPTION_BIT(id) (UINT64_C(1) << (id))
#define WITH(name) OPTION_BIT(OPT_##name)
#define COMMON_OPTIONS (WITH(STORE) | WITH(VERBOSE) | WITH(QUIET) | WITH(HELP))
#define LEADING_OPTIONS (COMMON_OPTIONS | WITH(JSON) | WITH(VERSION)) /* before a subcommand */
#define LOCK_OPTIONS                                                                               \
    (WITH(NONBLOCK) | WITH(WAIT) | WITH(WAIT_FOR_STORE) | WITH(EXCLUSIVE) | WITH(SHARED) |         \
     WITH(LIMIT) | WITH(PERMITS) | WITH(CONFLICT_EXIT_CODE) | WITH(LEASE) | WITH(LABEL))

enum { JOBS_MAX = 256 };

enum value_kind { VALUE_NONE, VALUE_TEXT, VALUE_DURATION, VALUE_INTEGER };

struct option_spec {
    const char *name;
    const char *help;
    char letter;
    enum value_kind kind;
    const char *value; /* the value's name in --help */
    int64_t least;     /* of an integer, or of a duration in milliseconds */
    int64_t most;      /* 0 for no limit */
    uint64_t excludes; /* the options that contradict this one */
};

extern const struct option_spec option_specs[OPTION_COUNT];

#endif
