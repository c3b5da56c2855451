#include "store/kubernetes/api.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/process.h"
#include "base/text.h"
#include "store/kubernetes/clocks.h"

enum { CONNECTIONS = 4 };

/* The pause after a 429 and after a server error, if they name none, and the most that is kept. */
enum { THROTTLED_MS = 1000, FAILING_MS = 250, LONGEST_PAUSE_S = 600 };

/* How long a token that the server does not accept is kept back. Another is sent at once. */
enum { REFUSED_MS = 2000 };

static hf_status connect_one(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    struct kube_connection *made = NULL;
    hf_status status = hfi_kube_http_connect(&hfi_kube_of(pool->owner)->address, &made, call);
    *connection = made;
    return status;
}

static bool is_alive(void *connection)
{
    return hfi_kube_http_is_reusable(connection);
}

static void close_one(void *connection)
{
    hfi_kube_http_close(connection);
}

void hfi_kube_api_init(struct kube_store *kube)
{
    static const struct hfi_pool_ops ops = {
        .connect = connect_one, .alive = is_alive, .close = close_one};
    hfi_pool_init(&kube->pool, &kube->base, hfi_store_pool_event, &ops, CONNECTIONS);
}

void hfi_kube_address_request(const struct kube_store *kube, struct kube_request *request,
                              const char *verb, const char *object)
{
    *request = (struct kube_request){.verb = verb};
    snprintf(request->path, sizeof request->path,
             "/apis/coordination.k8s.io/v1/namespaces/%s/leases%s%s", kube->address.space,
             object ? "/" : "", object ? object : "");
}

void hfi_kube_add_query(struct kube_request *request, const char *format, ...)
{
    size_t length = strlen(request->path);
    if (length + 2 > sizeof request->path)
        return;
    request->path[length] = strchr(request->path, '?') ? '&' : '?';
    va_list args;
    va_start(args, format);
    vsnprintf(request->path + length + 1, sizeof request->path - length - 1, format, args);
    va_end(args);
}

hf_status hfi_kube_sleep(hfi_time until, const struct hfi_call *call)
{
    struct hfi_call nap = *call;
    nap.deadline = hfi_min(call->deadline, until);
    hfi_wait_fd(-1, 0, &nap);
    return hfi_call_check(call);
}

static hf_status forbidden(struct kube_store *kube, const char *verb, const json_t *status)
{
    const char *message = hfi_kube_text(status, "message");
    const json_t *causes = json_object_get(json_object_get(status, "details"), "causes");
    if (strcmp(hfi_kube_text(json_array_get(causes, 0), "reason"), "NamespaceTerminating") == 0)
        return hfi_fail(HF_INVALID, "the namespace '%s' is being deleted", kube->address.space);
    if (strstr(message, "status unknown for quota")) /* it is new, and is yet to be counted */
        return hfi_fail(HF_UNAVAILABLE, "%s", message);
    if (strstr(message, "exceeded quota"))
        return hfi_fail(HF_UNAVAILABLE, "the namespace is full: %s", message);
    return hfi_fail(HF_DENIED, "not allowed to %s Leases in the namespace '%s': %s", verb,
                    kube->address.space, message);
}

static hf_status not_found(const struct kube_store *kube, const json_t *status)
{
    const char *kind = hfi_kube_text(json_object_get(status, "details"), "kind");
    if (strcmp(kind, "leases") == 0)
        return hfi_fail(HF_NOT_FOUND, "%s", hfi_kube_text(status, "message"));
    if (strcmp(kind, "namespaces") == 0)
        return hfi_fail(HF_INVALID, "the cluster has no namespace '%s'", kube->address.space);
    return hfi_fail(HF_INVALID, "this server has no Leases; is it a Kubernetes API server?");
}

hf_status hfi_kube_refusal(struct kube_store *kube, const char *verb, long code,
                           const json_t *status)
{
    const char *message = hfi_kube_text(status, "message");
    if (code == 429 || strcmp(hfi_kube_text(status, "kind"), "Status") == 0)
        hfi_reached(&kube->base);
    switch (code) {
    case 401:
        return hfi_fail(HF_DENIED, "the API server does not accept the token or certificate");
    case 403:
        return forbidden(kube, verb, status);
    case 404:
        return not_found(kube, status);
    case 409:
        return hfi_fail(HF_CONFLICT, "%s", message);
    case 410:
        return hfi_fail(HF_LOST, "%s", message);
    default:
        break;
    }
    if (code >= 300 && code < 400)
        return hfi_fail(HF_INVALID, "the server redirects (%ld); give the API server's own address",
                        code);
    bool lasting = code >= 400 && code < 500 && code != 408 && code != 429;
    return hfi_fail(lasting ? HF_INVALID : HF_UNAVAILABLE, "cannot %s a Lease (%ld)%s%s", verb,
                    code, *message ? ": " : "", message);
}

/* A pause binds the whole client. One that outlasts the call fails it at once. */
static hf_status keep_quiet(struct kube_store *kube, const struct hfi_call *call)
{
    for (hfi_time until; (until = kube->quiet_until) > hfi_now();) {
        if (until >= call->deadline)
            return hfi_fail(HF_UNAVAILABLE,
                            "the API server is overloaded or failing, and is not to be asked for "
                            "%" PRId64 "ms",
                            (until - hfi_now()) / HFI_MS);
        hf_status status = hfi_kube_sleep(until, call);
        if (status != HF_OK)
            return status;
    }
    return HF_OK;
}

static void note_headers(struct kube_store *kube, const struct kube_response *response)
{
    if (response->date_s)
        hfi_kube_note_date(kube, response->date_s);
    if (response->code != 429 && response->code < 500)
        return;
    int64_t ms = hfi_min(response->retry_after_s, LONGEST_PAUSE_S) * 1000;
    if (ms == 0)
        ms = response->code == 429 ? THROTTLED_MS : FAILING_MS;
    /* A little more, at random, so that a crowd does not come back together. */
    hfi_time until = hfi_after(hfi_now(), ms + hfi_jitter(ms / 10));
    hfi_time before = kube->quiet_until;
    while (before < until && !atomic_compare_exchange_weak(&kube->quiet_until, &before, until))
        continue;
}

static const char *method_of(const char *verb)
{
    if (strcmp(verb, "create") == 0)
        return "POST";
    if (strcmp(verb, "update") == 0)
        return "PUT";
    return strcmp(verb, "delete") == 0 ? "DELETE" : "GET";
}

struct attempt {
    struct kube_request *request;
    bool streams;
    bool refused; /* an earlier attempt got 401 */
    long code;    /* of the latest reply, or 0 */
    struct kube_connection *connection;
    const struct kube_response *response; /* NULL unless the server has answered */
};

static hf_status exchange(struct kube_store *kube, struct attempt *attempt, const char *token,
                          const struct hfi_call *call)
{
    const struct kube_request *request = attempt->request;
    char *body = request->body ? json_dumps(request->body, JSON_COMPACT) : NULL;
    if (request->body && !body)
        return hfi_no_memory();
    hf_status status = hfi_kube_http_begin(attempt->connection, method_of(request->verb),
                                           request->path, body, token);
    free(body);
    if (status != HF_OK)
        return status;
    hfi_count_round_trip(&kube->base);

    const struct kube_response *response = hfi_kube_http_response(attempt->connection);
    do
        status = hfi_kube_http_advance(attempt->connection, call);
    while (status == HF_OK && !response->complete && !(attempt->streams && response->code == 200));
    if (status != HF_OK)
        return status == HF_BUSY ? hfi_call_check(call) : status;
    note_headers(kube, response);
    attempt->response = response;
    return HF_OK;
}

static hf_status read_response(struct kube_store *kube, const struct attempt *attempt,
                               json_t **reply)
{
    const struct kube_response *response = attempt->response;
    bool succeeded = response->code >= 200 && response->code < 300;
    if (succeeded && attempt->streams)
        return HF_OK;
    json_error_t error = {0};
    json_t *parsed = response->size ? json_loadb(response->body, response->size, 0, &error) : NULL;
    if (succeeded && json_is_object(parsed)) {
        *reply = parsed;
        return HF_OK;
    }
    hf_status status;
    /* jansson gives no reason for a failure only when it ran out of memory. */
    if (response->size && !parsed &&
        (!*error.text || json_error_code(&error) == json_error_out_of_memory))
        status = hfi_no_memory();
    else if (succeeded)
        status = hfi_fail(HF_UNAVAILABLE, "the reply is not a JSON object");
    else
        status = hfi_kube_refusal(kube, attempt->request->verb, response->code, parsed);
    json_decref(parsed);
    return status;
}

static void put_away(struct kube_store *kube, const struct attempt *attempt, hf_status status,
                     const struct hfi_call *call)
{
    enum hfi_connection_state state = HFI_CONNECTION_SPOILT;
    /* A connection goes on showing the certificate that it began with, even once that expires. */
    bool outdated = attempt->code == 401 && *kube->address.cert;
    if (attempt->response && !outdated && hfi_kube_http_is_reusable(attempt->connection))
        state = HFI_CONNECTION_GOOD;
    else if (!attempt->response && status == HF_UNAVAILABLE && !hfi_call_cancelled(call))
        state = HFI_CONNECTION_BROKEN;
    if (!attempt->streams)
        hfi_pool_give(&kube->pool, attempt->connection, state);
    else if (status != HF_OK)
        hfi_kube_http_close(attempt->connection);
}

static hf_status connect_for(struct kube_store *kube, struct attempt *attempt,
                             const struct hfi_call *call)
{
    if (attempt->streams)
        return hfi_kube_http_connect(&kube->address, &attempt->connection, call);
    void *connection;
    hf_status status = hfi_pool_take(&kube->pool, &connection, call);
    attempt->connection = connection;
    return status;
}

static hf_status send_with(struct kube_store *kube, struct attempt *attempt, const char *token,
                           json_t **reply, const struct hfi_call *call)
{
    uint64_t hash = token ? hfi_hash(0, token, strlen(token)) : 0;
    if (token && hfi_now() < kube->refused_until && hash == kube->refused_token)
        return hfi_kube_refusal(kube, attempt->request->verb, 401, NULL);
    hf_status status = connect_for(kube, attempt, call);
    if (status != HF_OK)
        return status;
    attempt->response = NULL;
    status = exchange(kube, attempt, token, call);
    if (attempt->response) {
        attempt->code = attempt->response->code;
        status = read_response(kube, attempt, reply);
    }
    put_away(kube, attempt, status, call);
    if (attempt->code == 401 && attempt->refused) {
        kube->refused_token = hash;
        kube->refused_until = hfi_after(hfi_now(), REFUSED_MS);
    }
    return status;
}

static hf_status send_request(struct kube_store *kube, struct attempt *attempt, json_t **reply,
                              const struct hfi_call *call)
{
    struct hfi_host server = {kube->address.host, kube->address.port};
    for (;;) {
        attempt->code = 0;
        hf_status status = keep_quiet(kube, call);
        /* The token is read for each request, since the kubelet replaces it without notice. */
        struct hfi_credentials *credentials = NULL;
        if (status == HF_OK)
            status = hfi_login_fetch(kube->login, &server, attempt->refused, &credentials, call);
        if (status != HF_OK)
            return status;
        status = send_with(kube, attempt, credentials->password, reply, call);
        long code = attempt->code;
        if (code != 0 && code != 401)
            hfi_login_accepted(kube->login, credentials);
        hfi_credentials_free(credentials);

        /* The server has not acted on either of these. */
        if (code == 401 && !attempt->refused)
            attempt->refused = true;
        else if (code != 429 || kube->quiet_until >= call->deadline)
            return status;
    }
}

/* A server that is starting refuses everyone until it has read the Roles, even at /readyz, which is
 * otherwise open to all. So a 403 counts only if it comes again from a server that is ready. */
static hf_status send_to_ready_server(struct kube_store *kube, struct attempt *attempt,
                                      json_t **reply, const struct hfi_call *call)
{
    hf_status status = send_request(kube, attempt, reply, call);
    if (status != HF_DENIED || attempt->code != 403)
        return status;
    char refusal[HFI_MESSAGE_SIZE];
    hfi_save_error(refusal);
    struct attempt probe = {.request = &(struct kube_request){.verb = "get", .path = "/readyz"}};
    json_t *ignored = NULL;
    status = send_request(kube, &probe, &ignored, call);
    json_decref(ignored);
    if (probe.code == 0)
        return status;
    if (probe.code >= 500 || (probe.code == 403 && strstr(hf_last_error(), "cannot get path")))
        return hfi_fail(HF_UNAVAILABLE, "the API server is not ready, and says: %s", refusal);
    return send_request(kube, attempt, reply, call);
}

hf_status hfi_kube_ask(struct kube_store *kube, struct kube_request *request, json_t **reply,
                       const struct hfi_call *call)
{
    *reply = NULL;
    return send_to_ready_server(kube, &(struct attempt){.request = request}, reply, call);
}

hf_status hfi_kube_open_stream(struct kube_store *kube, struct kube_request *request,
                               struct kube_connection **connection, const struct hfi_call *call)
{
    struct attempt attempt = {.request = request, .streams = true};
    hf_status status = send_to_ready_server(kube, &attempt, &(json_t *){NULL}, call);
    *connection = status == HF_OK ? attempt.connection : NULL;
    return status;
}
