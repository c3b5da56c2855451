/* What the agent's calls share. Each reads the request's fields and adds to the reply. */
#ifndef HOLDFAST_TESTS_AGENT_H
#define HOLDFAST_TESTS_AGENT_H

#include <holdfast.h>
#include <jansson.h>

extern hf_client *client;
extern hf_cancel *_Atomic cancel;
extern json_t *request;
extern json_t *reply;

static inline int64_t number(const char *key)
{
    return json_integer_value(json_object_get(request, key));
}

static inline const char *text(const char *key)
{
    return json_string_value(json_object_get(request, key));
}

static inline int flag(const char *key)
{
    return json_is_true(json_object_get(request, key));
}

static inline void answer(const char *key, int64_t value)
{
    json_object_set_new(reply, key, json_integer(value));
}

static inline json_t *answer_list(const char *key)
{
    json_t *list = json_array();
    json_object_set_new(reply, key, list);
    return list;
}

#endif
