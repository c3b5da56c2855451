#include "command_table.h"

#include "collections/commands.h"
#include "commands.h"
#include "tasks/commands.h"

#define DURATIONS "A DURATION is like 500ms, 30s, 5min, 1h30m, 1d or 1w; a bare number is seconds."

static const char run_details[] =
    "The default is to wait for ever, with a lease of 2m that is renewed while the job\n"
    "runs. The job gets HOLDFAST_NAME and HOLDFAST_TOKEN. If it is told to stop, nothing\n"
    "that it started outlives the lock. A run of the same NAME inside it re-enters, and\n"
    "such runs side by side take turns. With --handle, leave NAME out.\n" DURATIONS "\n\n"
    "Exit status: the job's own, or\n"
    "   75  the lock is busy            124  stopped at --max-hold\n"
    "   69  the store is unavailable    125  the lock was lost\n"
    "   77  access was denied           126  the command cannot be run\n"
    "   64  bad input                   127  the command was not found";

static const char watch_details[] =
    "It goes on until a signal, the end of --wait, or its reader has gone. While the store\n"
    "cannot be read the holder is unknown, and a line says so. A very short hold may be\n"
    "missed.\n" DURATIONS;

static const char history_details[] =
    "With -q it lists nothing, so with --within it is silent while all is well.\n" DURATIONS "\n"
    "Exit status: 1 if no run succeeded --within that time.";

static const char break_details[] =
    "The holder hears of it at its next renewal and stops its job. The next holder\n"
    "starts once it has let go or its lease has run out; --now does not wait for that.\n"
    "Its message names your user and host, and the --reason.";

static const char acquire_details[] =
    "Nothing renews the lock: it ends after --lease, which is required, unless it is\n"
    "renewed or released with the handle. An --id that holds the lock already gets the\n"
    "same hold, renewed.\n" DURATIONS;

static const char release_details[] =
    "With --id, give the lock's NAME in place of HANDLE. If that id holds nothing, it\n"
    "says so and exits 0.\n"
    "Exit status: 125 if the hold was broken, or if a HANDLE's hold has ended.";

static const char renew_details[] =
    "The job of a run leaves HANDLE out, and gives only --label. That changes the label\n"
    "of the run's hold, and leaves its lease to the run.\n"
    "Exit status: 125 if the hold has ended or was broken.";

static const char latch_details[] =
    "Setting a latch that is still closed keeps its arrivals, so every host may do so.\n"
    "Setting one that is open closes it again. An --id counts once.\n" DURATIONS "\n"
    "Exit status: 1 for an arrival at a latch that was not set, 75 if the wait is over\n"
    "or the latch is closed with another N.";

static const char record_details[] =
    "A VALUE of - is read from stdin. A fence is the token of an exclusive lock.\n"
    "Exit status: 1 if the record is absent, 75 if its version differs, 125 if it has\n"
    "seen a later token, 74 if a write may or may not have applied.";

static const char task_add_details[] =
    "A VALUE of - is read from stdin. An --id that is ready, delayed or running is not\n"
    "added again, which is no failure.\n" DURATIONS "\n"
    "Exit status: 74 if the task may or may not have been added; repeat it with its id.";

static const char task_work_details[] =
    "The job gets the value on stdin, and HOLDFAST_TASK_ID, HOLDFAST_ATTEMPT and\n"
    "HOLDFAST_TOKEN. Exit 0 finishes the task. After any other ending it is tried again\n"
    "later, or kept as dead. The lease, by default 2m, is renewed while the job runs, and\n"
    "nothing that the job started outlives it.\n"
    "TERM or Ctrl-C takes no more tasks, and lets the running ones end. Ctrl-C after that\n"
    "stops them, and puts them back.\n" DURATIONS "\n\n"
    "Exit status: 0 after TERM or --drain, whatever became of the tasks, or\n"
    "   69  the store is unavailable    126  the command cannot be run\n"
    "   77  access was denied           127  the command was not found\n"
    "   64  bad input";

static const char dead_task_details[] =
    "It prints how many there were.\nExit status: 1 if no dead task has that ID.";

/* In the order of --help. */
const struct command command_table[] = {
    {"run", "NAME", "run a command while holding a lock",
     LOCK_OPTIONS | WITH(COMMAND) | WITH(HANDLE) | WITH(KEEP_ON_FAILURE) | WITH(ON_LOST) |
         WITH(GRACE) | WITH(HUP_RELOADS) | WITH(MAX_HOLD) | WITH(ONCE_PER) | WITH(ONCE_FOR) |
         WITH(TZ) | WITH(RETRY_FAILED),
     run_command, run_details},
    {"ls", "[PREFIX]", "list the locks in use", WITH(JSON), ls_command, NULL},
    {"status", "NAME", "show a lock's holders and its queue", WITH(JSON), status_command,
     "Exit status: 0 if the lock is held, 1 if it is free."},
    {"watch", "NAME", "print a lock's holders, and a line at each change",
     WITH(WAIT) | WITH(WAIT_FOR_STORE) | WITH(JSON), watch_command, watch_details},
    {"history", "NAME", "list the recent runs under --once-per or --once-for",
     WITH(WITHIN) | WITH(JSON), history_command, history_details},
    {"break", "NAME", "take a lock away from its holder",
     WITH(TOKEN) | WITH(FORCE) | WITH(NOW) | WITH(REASON) | WITH(JSON), break_command,
     break_details},
    {"acquire", "NAME", "take a lock for later processes, and print its handle",
     LOCK_OPTIONS | WITH(ID) | WITH(JSON), acquire_command, acquire_details},
    {"renew", "[HANDLE]", "extend a lock that was acquired, or change a holder's label",
     WITH(LEASE) | WITH(LABEL) | WITH(JSON), renew_command, renew_details},
    {"release", "HANDLE", "release a lock that was acquired", WITH(ID) | WITH(JSON),
     release_command, release_details},
    {"metrics", "[PREFIX]", "print Prometheus metrics of locks, scheduled jobs and tasks", 0,
     metrics_command, NULL},
    {"doctor", "", "try the store, and warn of settings that are unsafe for locks",
     WITH(STRICT) | WITH(JSON), doctor_command, NULL},
    {"schema", "", "print the SQL that creates holdfast's tables", WITH(JSON), schema_command,
     NULL},
    {"latch set", "NAME N", "close a latch until N have arrived", WITH(AFRESH) | WITH(JSON),
     latch_set_command, latch_details},
    {"latch arrive", "NAME", "count one arrival", WITH(ID) | WITH(JSON), latch_arrive_command,
     latch_details},
    {"latch wait", "NAME", "wait until all have arrived",
     WITH(NONBLOCK) | WITH(WAIT) | WITH(WAIT_FOR_STORE) | WITH(JSON), latch_wait_command,
     latch_details},
    {"task add", "QUEUE VALUE", "add a task, and print its id", WITH(ID) | WITH(DELAY) | WITH(JSON),
     task_add_command, task_add_details},
    {"task work", "QUEUE", "run a command once for each task",
     WITH(COMMAND) | WITH(JOBS) | WITH(ATTEMPTS) | WITH(RETRY_DELAY) | WITH(DRAIN) |
         WITH(WAIT_FOR_STORE) | WITH(LEASE) | WITH(GRACE) | WITH(MAX_HOLD) | WITH(LABEL),
     task_work_command, task_work_details},
    {"task ls", "QUEUE", "count the tasks in each state, and list the first few",
     WITH(STATE) | WITH(JSON), task_ls_command, NULL},
    {"task retry", "QUEUE [ID]", "make a dead task ready again, or all of them", WITH(JSON),
     task_retry_command, dead_task_details},
    {"task discard", "QUEUE [ID]", "remove a dead task for good, or with --all every one",
     WITH(ALL) | WITH(JSON), task_discard_command, dead_task_details},
    {"record get", "KEY", "print a record's value", WITH(FENCE) | WITH(JSON), record_get_command,
     record_details},
    {"record put", "KEY VALUE", "write a record", WITH(IF_VERSION) | WITH(FENCE) | WITH(JSON),
     record_put_command, record_details},
    {"record delete", "KEY", "delete a record", WITH(IF_VERSION) | WITH(FENCE) | WITH(JSON),
     record_delete_command, record_details},
    COLLECTION_COMMANDS(COLLECTION_ROW) /* each with its comma */
    {0},
};
