/* holdfast doctor */
#include <limits.h>
#include <stdlib.h>

#include "client.h"
#include "clock.h"
#include "commands.h"
#include "json.h"
#include "report.h"
#include "text.h"

enum { PINGS = 5, PROBE_NAMES = 1000 };

struct findings {
    int64_t round_trip_us;
    int64_t probe_us;
    json_t *warnings;
    bool no_memory;
};

static int by_size(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The median, which leaves out the time to connect. */
static hf_status time_round_trip(hf_client *client, struct findings *findings)
{
    int64_t times[PINGS];
    for (size_t i = 0; i < PINGS; i++) {
        int64_t start = now_us();
        hf_status status = hf_ping(client);
        if (status != HF_OK)
            return status;
        times[i] = now_us() - start;
    }
    qsort(times, PINGS, sizeof *times, by_size);
    findings->round_trip_us = times[PINGS / 2];
    return HF_OK;
}

/* It takes the first free name of a few, because a peer's layout may keep a counter for each name
 * for ever. The name is also a path, as Curator's layouts need. */
static hf_status probe(hf_client *client, struct findings *findings)
{
    int64_t start = 0;
    hf_hold hold;
    hf_status status = HF_BUSY;
    for (int i = 0; i < PROBE_NAMES && status == HF_BUSY; i++) {
        char name[32];
        snprintf(name, sizeof name, "/holdfast-doctor-%d", i);
        start = now_us();
        status = hf_lock(client, name, HF_TRY, NULL, &hold);
    }
    if (status == HF_OK)
        status = hf_unlock(hold);
    findings->probe_us = now_us() - start;
    return status;
}

static void note_warning(const char *problem, const char *mend, void *arg)
{
    struct findings *findings = arg;
    json_t *warning =
        json_pack("{s:o, s:o}", "problem", json_text(problem), "mend", json_text(mend));
    findings->no_memory |= json_array_append_new(findings->warnings, warning) != 0;
}

static void print_line(enum colour colour, const char *heading, const char *text)
{
    char line[1024];
    snprintf(line, sizeof line, "%-12s", heading);
    print_in(colour, line);
    snprintf(line, sizeof line, "%s", text);
    make_printable(line, INT_MAX);
    puts(line);
}

static void print_warnings(const json_t *warnings)
{
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        print_line(YELLOW, "warning", json_string_value(json_object_get(warning, "problem")));
        print_line(PLAIN, "  mend", json_string_value(json_object_get(warning, "mend")));
    }
}

static void print_health(const hf_client_info *info, const struct findings *findings)
{
    char text[64];
    print_line(BOLD, "store", info->store);
    print_line(BOLD, "from", info->origin);
    print_line(BOLD, "namespace", info->space);
    snprintf(text, sizeof text, "%.3f ms", (double)findings->round_trip_us / 1000);
    print_line(BOLD, "round trip", text);
    snprintf(text, sizeof text, "taken and released in %.3f ms", (double)findings->probe_us / 1000);
    print_line(BOLD, "probe lock", text);
    if (json_array_size(findings->warnings) == 0)
        print_line(GREEN, "warnings", "none");
}

static int print_findings(const struct args *args, hf_client *client,
                          const struct findings *findings)
{
    hf_client_info info = client_info(client);
    if (findings->no_memory)
        return no_memory();
    if (given(args, OPT_JSON))
        return print_json(
            json_pack("{s:o, s:o, s:o, s:I, s:I, s:O}", "store", json_text(info.store), "origin",
                      json_text(info.origin), "namespace", json_text(info.space), "round_trip_us",
                      (json_int_t)findings->round_trip_us, "probe_us",
                      (json_int_t)findings->probe_us, "warnings", findings->warnings));
    if (verbosity != QUIET)
        print_health(&info, findings);
    print_warnings(findings->warnings);
    return 0;
}

int doctor_command(const struct args *args, hf_client *client)
{
    struct findings findings = {.warnings = json_array()};
    hf_status result = time_round_trip(client, &findings);
    if (result == HF_OK)
        result = hf_diagnose(client, note_warning, &findings);
    if (result == HF_OK)
        result = probe(client, &findings);

    int status = report(result);
    if (status == 0)
        status = print_findings(args, client, &findings);
    else if (!given(args, OPT_JSON))
        print_warnings(findings.warnings); /* they may explain the failure */
    if (status == 0 && given(args, OPT_STRICT) && json_array_size(findings.warnings) > 0)
        status = EXIT_NO;
    json_decref(findings.warnings);
    return status;
}
