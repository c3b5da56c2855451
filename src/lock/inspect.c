#include "lock/inspect.h"

#include <stdlib.h>
#include <string.h>

#include "lock/registry.h"

/* The claim that a cohort is or was passing along, or NULL. A lost one is no longer the leader. */
static const struct hfi_own_claim *cohort_claim(const struct hfi_entry *entry)
{
    if (!entry)
        return NULL;
    return entry->leader && entry->leader->hold ? entry->leader : entry->disbanded;
}

static void measure(const struct hfi_waiter *list, size_t *count, size_t *label_bytes)
{
    for (; list; list = list->next) {
        ++*count;
        *label_bytes += strlen(list->options.label) + 1;
    }
}

static void describe(const struct hfi_waiter *list, hf_claim_info **claims, char **labels)
{
    for (; list; list = list->next) {
        const hf_client *client = list->client;
        *(*claims)++ = (hf_claim_info){.mode = list->options.mode,
                                       .limit = list->options.limit,
                                       .permits = (uint32_t)list->options.permits,
                                       .held_ms = -1,
                                       .lease_left_ms = -1,
                                       .host = client->host,
                                       .user = hfi_stored_user(client->host, client->host_size),
                                       .pid = client->pid,
                                       .label = *labels};
        *labels = stpcpy(*labels, list->options.label) + 1;
    }
}

static bool add_waiters(const struct hfi_entry *entry, const hf_claim_info *claims, size_t *count,
                        hf_claim_info **extended)
{
    size_t total = *count;
    size_t label_bytes = 0;
    measure(entry->blocked, &total, &label_bytes);
    measure(entry->queue, &total, &label_bytes);
    if (total == *count)
        return true;
    *extended = malloc(total * sizeof *claims + label_bytes);
    if (!*extended)
        return false;
    hf_claim_info *next = mempcpy(*extended, claims, *count * sizeof *claims);
    char *labels = (char *)(*extended + total);
    describe(entry->blocked, &next, &labels);
    describe(entry->queue, &next, &labels);
    *count = total;
    return true;
}

bool hfi_inspect_client(hf_client *client, const char *name, hf_claim_info *claims, size_t *count,
                        hf_claim_info **extended)
{
    pthread_mutex_lock(&client->mutex);
    const struct hfi_entry *entry = hfi_entry_find(client, name, false);
    const struct hfi_own_claim *own = cohort_claim(entry);
    for (size_t i = 0; own && i < *count; i++)
        if (claims[i].held && claims[i].token == own->stored.token)
            claims[i].token = own->token;
    bool done = !entry || add_waiters(entry, claims, count, extended);
    pthread_mutex_unlock(&client->mutex);
    return done;
}

int64_t hfi_stored_token(hf_client *client, const char *name, int64_t token)
{
    pthread_mutex_lock(&client->mutex);
    const struct hfi_own_claim *own = cohort_claim(hfi_entry_find(client, name, false));
    if (own && own->token == token)
        token = own->stored.token;
    pthread_mutex_unlock(&client->mutex);
    return token;
}
