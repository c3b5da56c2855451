/* torture-worker FOLDER ACTOR URL THREADS SEED
 * torture-worker FOLDER ACTOR URL job MODE MILLISECONDS STUBBORN
 * torture-worker FOLDER ACTOR URL task QUEUE MILLISECONDS
 *
 * The first form contends from THREADS threads and, unless that is 0, from an event loop. With
 * $TORTURE_TASKS set, more threads then add and take tasks. Its main thread obeys lines on stdin
 * and answers each with a status:
 *
 *   ping | lock NAME MODE WAIT_MS | read | write | unlock
 *   add QUEUE ID | take QUEUE WAIT_MS | finish | drain QUEUE WAIT_MS | census QUEUE
 *   ease-off            after a delay, a thread that finds the store unavailable starts no turn
 *   stand-back          no thread does
 *   go-on               they go back to their full pace
 *   rest                the threads stop
 *   open PATH           opens the file and closes it */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "crowd.h"
#include "job.h"
#include "mix.h"
#include "task_mix.h"
#include "through_events.h"

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static const char *next_word(char **line)
{
    const char *word = strsep(line, " \n");
    if (!word)
        die("the command is too short");
    return word;
}

static void rest(void)
{
    task_mix_stop();
    crowd_stop();
    mix_stop();
    task_mix_join();
}

static hf_status obey_on_queue(struct turn *turn, const char *verb, char *line, bool *holding)
{
    const char *queue = next_word(&line);
    if (strcmp(verb, "add") == 0) {
        struct addition addition = {.turn.client = turn->client, .queue = queue, .size = 1000};
        snprintf(addition.id, sizeof addition.id, "%s", next_word(&line));
        return add(&addition, NULL);
    }
    if (strcmp(verb, "take") == 0) {
        hf_status status = take(turn, queue, number(next_word(&line)), 0, false);
        *holding = status == HF_OK;
        return status;
    }
    if (strcmp(verb, "drain") == 0)
        return drain(turn, queue, number(next_word(&line)));
    if (strcmp(verb, "census") != 0)
        die("unknown command");
    return take_census(turn, queue);
}

static hf_status obey(struct turn *turn, char *line, bool *holding)
{
    const char *verb = next_word(&line);
    if (strcmp(verb, "lock") == 0) {
        snprintf(turn->name, sizeof turn->name, "%s", next_word(&line));
        *turn->facts = '\0';
        set_mode(turn, next_word(&line));
        hf_status status = lock(turn, number(next_word(&line)));
        *holding = status == HF_OK;
        return status;
    }
    if (strcmp(verb, "unlock") == 0) {
        *holding = false;
        return unlock(turn);
    }
    if (strcmp(verb, "finish") == 0) {
        *holding = false;
        return end_task(turn, FINISH);
    }
    if (strcmp(verb, "read") == 0)
        return read_record(turn);
    if (strcmp(verb, "write") == 0)
        return write_record(turn);
    if (strcmp(verb, "open") == 0)
        return close(open(strsep(&line, "\n"), O_RDONLY | O_CLOEXEC)) == 0 ? HF_OK : HF_NOT_FOUND;
    if (strcmp(verb, "rest") == 0)
        rest();
    else if (strcmp(verb, "ease-off") == 0)
        mix_set_pace(MIX_EASED);
    else if (strcmp(verb, "stand-back") == 0)
        mix_set_pace(MIX_STANDING_BACK);
    else if (strcmp(verb, "go-on") == 0)
        mix_set_pace(MIX_FULL);
    else if (strcmp(verb, "ping") != 0)
        return obey_on_queue(turn, verb, line, holding);
    return HF_OK;
}

static void serve(hf_client *client)
{
    struct turn turn = {client, .options = HF_LOCK_OPTIONS_INIT};
    bool holding = false;
    setvbuf(stdin, NULL, _IONBF, 0);
    for (char line[1024];;) {
        while (holding && poll(&(struct pollfd){.events = POLLIN}, 1, 20) == 0)
            holding = check(&turn);
        if (!fgets(line, sizeof line, stdin))
            break;
        puts(hf_status_text(obey(&turn, line, &holding)));
        fflush(stdout);
    }
    if (holding)
        unlock(&turn);
}

int main(int argc, char **argv)
{
    if (argc < 6 || argc > 8)
        die("usage: see tests/torture/worker/main.c");
    history_open(argv[1], argv[2]);
    if (argc == 7)
        job_work_on_task(argv[5], number(argv[6]) * MS);
    if (argc == 8)
        job_run(argv[3], argv[5], number(argv[6]) * MS, number(argv[7]));

    hf_client *client;
    if (hf_open(argv[3], &client) != HF_OK)
        die("hf_open");
    /* Until it has reached the store, a client may end its waits early. */
    for (hf_status status; (status = hf_ping(client)) != HF_OK; sleep_for(50 * MS))
        if (status != HF_UNAVAILABLE && status != HF_DENIED)
            die("hf_ping");
    if (attach_events(client) != HF_OK)
        die("hf_events_new");
    mix_start(client, number(argv[4]), (unsigned)number(argv[5]));
    if (number(argv[4]) > 0)
        crowd_start(client, (unsigned)number(argv[5]));
    task_calls_init(argv[3]);
    if (getenv("TORTURE_TASKS"))
        task_mix_start(client, (unsigned)number(argv[5]));
    serve(client);
    rest();
    close_with_events(client);
    return 0;
}
