/* The operator's calls: their checks and messages, which are the same on every store. */
#include "lock/admin.h"

#include <stdlib.h>

#include "base/text.h"
#include "lock/inspect.h"
#include "lock/permits.h"

struct visitor {
    struct hfi_visitor base;
    hf_client *adds_from; /* the client whose own waiters and tokens are shown, or NULL */
    hf_lock_info_fn visit;
    void *arg;
    bool visited;
    bool out_of_memory;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static bool visit_lock(struct hfi_visitor *base, const char *name, hf_claim_info *claims,
                       size_t count)
{
    struct visitor *visitor = (struct visitor *)base;
    if (count == 0)
        return true;
    count = hfi_permits_fold(claims, count);
    hf_claim_info *extended = NULL;
    if (visitor->adds_from &&
        !hfi_inspect_client(visitor->adds_from, name, claims, &count, &extended)) {
        visitor->out_of_memory = true;
        return false;
    }
    if (extended)
        claims = extended;
    hf_lock_info lock = {.name = name, .claims = claims};
    for (size_t i = 0; i < count; i++) {
        claims[i].next = i + 1 < count ? &claims[i + 1] : NULL;
        claims[i].id = or_empty(claims[i].id);
        claims[i].host = or_empty(claims[i].host);
        claims[i].user = or_empty(claims[i].user);
        claims[i].label = or_empty(claims[i].label);
        lock.holders += claims[i].held != 0;
    }
    lock.waiters = count - lock.holders;
    visitor->visited = true;
    bool goes_on = visitor->visit(&lock, visitor->arg) == 0;
    free(extended);
    return goes_on;
}

static hf_status check_arguments(const hf_client *client, bool given)
{
    return given ? hfi_client_check(client) : hfi_fail(HF_INVALID, "an argument is NULL");
}

static hf_status inspect(hf_client *client, const char *name, struct visitor *visitor)
{
    struct hfi_store *store = client->store;
    struct hfi_call call = hfi_store_call(store);
    hf_status status = store->ops->inspect(store, name, &visitor->base, &call);
    if (!visitor->visited && hfi_client_may_resend(client, status, &call))
        status = store->ops->inspect(store, name, &visitor->base, &call);
    if (visitor->out_of_memory)
        return hfi_no_memory();
    if (status == HF_OK && !visitor->visited)
        status = hfi_fail(HF_NOT_FOUND, "the lock '%s' is free", name);
    return hfi_client_finish(client, status);
}

hf_status hfi_inspect_store(hf_client *client, const char *name, hf_lock_info_fn visit, void *arg)
{
    return inspect(client, name,
                   &(struct visitor){{.visit = visit_lock}, .visit = visit, .arg = arg});
}

hf_status hfi_inspect_many(hf_client *client, const char *const *names, size_t count,
                           bool with_waiters, int64_t *poll_ms, hf_lock_info_fn visit, void *arg)
{
    struct visitor visitor = {{.visit = visit_lock}, .visit = visit, .arg = arg};
    struct hfi_call call = hfi_store_call(client->store);
    hf_status status = HFI_ASK_STORE(client, &call, inspect_many, names, count, with_waiters,
                                     poll_ms, &visitor.base);
    return visitor.out_of_memory ? hfi_no_memory() : hfi_client_finish(client, status);
}

hf_status hf_inspect(hf_client *client, const char *name, hf_lock_info_fn visit, void *arg)
{
    hf_status status = check_arguments(client, visit);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status != HF_OK)
        return status;
    return inspect(client, name,
                   &(struct visitor){{.visit = visit_lock}, client, visit, .arg = arg});
}

hf_status hfi_list(hf_client *client, const char *prefix, int64_t *unreadable,
                   hf_lock_info_fn visit, void *arg)
{
    struct visitor visitor = {{.visit = visit_lock}, client, visit, .arg = arg};
    visitor.base.unreadable = unreadable;
    hf_status status = client->store->ops->list(client->store, prefix, &visitor.base);
    return visitor.out_of_memory ? hfi_no_memory() : hfi_client_finish(client, status);
}

hf_status hf_list(hf_client *client, const char *prefix, hf_lock_info_fn visit, void *arg)
{
    hf_status status = check_arguments(client, visit);
    if (status == HF_OK && prefix && *prefix)
        status = hfi_check_name("prefix", prefix);
    return status == HF_OK ? hfi_list(client, or_empty(prefix), NULL, visit, arg) : status;
}

hf_status hf_store_time(hf_client *client, int64_t *unix_ms)
{
    hf_status status = check_arguments(client, unix_ms);
    if (status != HF_OK)
        return status;
    struct hfi_call call = hfi_store_call(client->store);
    status = HFI_ASK_STORE(client, &call, time, unix_ms);
    return hfi_client_finish(client, status);
}

hf_status hf_diagnose(hf_client *client, hf_warning_fn warn, void *arg)
{
    hf_status status = check_arguments(client, warn);
    if (status != HF_OK)
        return status;
    if (client->origin.is_default)
        warn("no store is configured, so locks exclude only this user's processes on this host",
             "set HOLDFAST_STORE, or put a URL in /etc/holdfast/store", arg);
    if (*client->origin.text)
        hfi_diagnose_environment(warn, arg);
    struct hfi_call call = hfi_store_call(client->store);
    return hfi_client_finish(client, client->store->ops->diagnose(client->store, warn, arg, &call));
}

hf_status hf_schema(hf_client *client, char **sql)
{
    hf_status status = check_arguments(client, sql);
    if (status != HF_OK)
        return status;
    *sql = NULL;
    if (!client->store->ops->schema)
        return hfi_fail(HF_UNSUPPORTED, "%s: only a SQL store has a schema", client->url->shown);
    return client->store->ops->schema(client->store, sql);
}
