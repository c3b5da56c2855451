/* Requests and replies in the manner of tests/agent: a line of JSON each. This defines what
 * agent.h declares, so only a program's main file includes it. */
#ifndef HOLDFAST_TESTS_AGENT_IO_H
#define HOLDFAST_TESTS_AGENT_IO_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "../agent/agent.h"

hf_client *client;
json_t *request;
json_t *reply;

static inline json_t *field(const char *key)
{
    return json_object_get(request, key);
}

static inline void print(json_t *message)
{
    json_dumpf(message, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
    json_decref(message);
}

static inline json_t *read_request(void)
{
    return json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
}

static inline bool is_call(const char *name)
{
    return strcmp(json_string_value(field("call")), name) == 0;
}

static inline const char *status_name(hf_status status)
{
#define NAME(name, value, words) [name] = #name,
    static const char *const names[] = {HF_STATUS_TABLE(NAME)};
    return names[status] + strlen("HF_");
}

static inline void send_reply(hf_status status)
{
    json_object_set_new(reply, "status", json_string(status_name(status)));
    json_object_set_new(reply, "error", json_string(status == HF_OK ? "" : hf_last_error()));
    print(json_incref(reply));
    json_object_clear(reply);
}

#endif
