#include "store/kubernetes/http.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/fork_gate.h"
#include "base/text.h"
#include "net/net.h"
#include "store/kubernetes/multi.h"

/* A page of Leases, if each has all the annotations that the server allows. */
enum { BODY_MAX = 32 << 20, KEPT_ROOM = 64 << 10 };

struct kube_connection {
    const struct kube_address *address;
    CURLM *multi;
    CURL *easy;
    int fd;       /* -1 once libcurl has closed it */
    bool lent;    /* libcurl has it */
    short events; /* what libcurl waits for */
    bool under_way;
    struct curl_slist *route, *headers;

    struct kube_response response;
    size_t room;
    bool grew;
    hf_status overflow; /* why the body was cut short */
    char error[CURL_ERROR_SIZE];
};

/* Older releases of libcurl let OpenSSL write to the socket, which can raise SIGPIPE. */
struct section {
    sigset_t pipe, before;
    bool was_pending;
};

static struct section enter_curl(void)
{
    struct section section;
    sigemptyset(&section.pipe);
    sigaddset(&section.pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &section.pipe, &section.before);
    sigset_t pending;
    section.was_pending = sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE);
    hfi_hold_forks();
    return section;
}

static void leave_curl(const struct section *section)
{
    hfi_allow_forks();
    if (!section->was_pending)
        sigtimedwait(&section->pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &section->before, NULL);
}

static curl_socket_t lend_socket(void *arg, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose, (void)address;
    struct kube_connection *connection = arg;
    if (connection->lent)
        return CURL_SOCKET_BAD;
    connection->lent = true;
    return connection->fd;
}

static int say_connected(void *arg, curl_socket_t fd, curlsocktype purpose)
{
    (void)arg, (void)fd, (void)purpose;
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static int close_socket(void *arg, curl_socket_t fd)
{
    ((struct kube_connection *)arg)->fd = -1;
    return close(fd);
}

static int note_events(CURL *easy, curl_socket_t fd, int what, void *arg, void *unused)
{
    (void)easy, (void)fd, (void)unused;
    ((struct kube_connection *)arg)->events =
        (short)((what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0));
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the type */
static size_t take_header(char *data, size_t one, size_t size, void *arg)
{
    (void)one;
    struct kube_connection *connection = arg;
    char line[80];
    snprintf(line, sizeof line, "%.*s", (int)hfi_min((int64_t)size, sizeof line - 1), data);
    line[strcspn(line, "\r\n")] = '\0';
    if (strncasecmp(line, "Date:", 5) == 0)
        connection->response.date_s = hfi_max(curl_getdate(line + 5, NULL), 0);
    if (!*line) {
        curl_off_t pause_s = 0;
        curl_easy_getinfo(connection->easy, CURLINFO_RETRY_AFTER, &pause_s);
        curl_easy_getinfo(connection->easy, CURLINFO_RESPONSE_CODE, &connection->response.code);
        connection->response.retry_after_s = hfi_max(pause_s, 0);
        connection->grew = true;
    }
    return size;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the type */
static size_t take_body(char *data, size_t one, size_t size, void *arg)
{
    (void)one;
    struct kube_connection *connection = arg;
    struct kube_response *response = &connection->response;
    size_t needed = response->size + size;
    if (needed > connection->room) {
        char *larger = needed <= BODY_MAX ? realloc(response->body, 2 * needed) : NULL;
        if (!larger) {
            connection->overflow = needed <= BODY_MAX ? HF_NO_MEMORY : HF_UNAVAILABLE;
            return 0;
        }
        response->body = larger;
        connection->room = 2 * needed;
    }
    if (size > 0)
        memcpy(response->body + response->size, data, size);
    response->size = needed;
    connection->grew = true;
    return size;
}

#define SET(option, value) (curl_easy_setopt(connection->easy, CURLOPT_##option, value) == CURLE_OK)

static bool set_transport(struct kube_connection *connection)
{
    /* An address that needs no look-up. It is never dialled: see lend_socket(). */
    connection->route = curl_slist_append(NULL, "::127.0.0.1:");
    curl_multi_setopt(connection->multi, CURLMOPT_SOCKETFUNCTION, note_events);
    curl_multi_setopt(connection->multi, CURLMOPT_SOCKETDATA, connection);
    return connection->route && SET(CONNECT_TO, connection->route) && SET(PROXY, "") &&
           SET(NOSIGNAL, 1L) && SET(MAXAGE_CONN, (long)INT32_MAX) &&
           SET(OPENSOCKETFUNCTION, lend_socket) && SET(OPENSOCKETDATA, connection) &&
           SET(SOCKOPTFUNCTION, say_connected) && SET(CLOSESOCKETFUNCTION, close_socket) &&
           SET(CLOSESOCKETDATA, connection);
}

static bool set_http(struct kube_connection *connection)
{
    return SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(USERAGENT, "holdfast/" HF_VERSION) && SET(ERRORBUFFER, connection->error) &&
           SET(HEADERFUNCTION, take_header) && SET(HEADERDATA, connection) &&
           SET(WRITEFUNCTION, take_body) && SET(WRITEDATA, connection);
}

static bool set_tls(struct kube_connection *connection)
{
    const struct kube_address *address = connection->address;
    if (*address->ca) /* so that it alone is trusted; some builds have no such folder anyway */
        curl_easy_setopt(connection->easy, CURLOPT_CAPATH, NULL);
    return SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
           (!*address->ca || SET(CAINFO, address->ca)) &&
           (!*address->cert || SET(SSLCERT, address->cert)) &&
           (!*address->key || SET(SSLKEY, address->key)) && SET(KEYPASSWD, "");
}

static hf_status check_file(const char *what, const char *path)
{
    if (!*path || access(path, R_OK) == 0)
        return HF_OK;
    return hfi_fail(errno == EACCES ? HF_DENIED : HF_INVALID, "cannot read the %s %s: %m", what,
                    path);
}

hf_status hfi_kube_http_connect(const struct kube_address *address,
                                struct kube_connection **connection, const struct hfi_call *call)
{
    hf_status status;
    if ((status = check_file("CA file", address->ca)) != HF_OK ||
        (status = check_file("certificate", address->cert)) != HF_OK ||
        (status = check_file("key", address->key)) != HF_OK)
        return status;
    struct kube_connection *made = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->address = address;
    made->fd = -1;
    status = hfi_connect_tcp(address->host, address->port, &made->fd, call);
    if (status == HF_OK) {
        hfi_hold_forks();
        if (!(made->multi = hfi_kube_multi_new()) || !(made->easy = curl_easy_init()) ||
            !set_transport(made) || !set_http(made) || !set_tls(made))
            status = hfi_fail(HF_NO_MEMORY, "cannot start libcurl: out of memory or descriptors");
        hfi_allow_forks();
    }
    if (status == HF_OK)
        *connection = made;
    else
        hfi_kube_http_close(made);
    return status;
}

static void wipe_headers(struct kube_connection *connection)
{
    for (struct curl_slist *header = connection->headers; header; header = header->next)
        explicit_bzero(header->data, strlen(header->data));
    curl_slist_free_all(connection->headers);
    connection->headers = NULL;
}

void hfi_kube_http_close(struct kube_connection *connection)
{
    struct section section = enter_curl();
    if (connection->under_way)
        curl_multi_remove_handle(connection->multi, connection->easy);
    curl_easy_cleanup(connection->easy);
    if (connection->multi)
        curl_multi_cleanup(connection->multi);
    leave_curl(&section);
    if (connection->fd >= 0)
        close(connection->fd);
    wipe_headers(connection);
    curl_slist_free_all(connection->route);
    free(connection->response.body);
    free(connection);
}

bool hfi_kube_http_is_reusable(const struct kube_connection *connection)
{
    return !connection->under_way && connection->fd >= 0 && !hfi_readable(connection->fd);
}

static bool add_header(struct kube_connection *connection, const char *line)
{
    struct curl_slist *longer = curl_slist_append(connection->headers, line);
    if (longer)
        connection->headers = longer;
    return longer != NULL;
}

static bool add_token(struct kube_connection *connection, const char *token)
{
    static const char start[] = "Authorization: Bearer ";
    size_t size = sizeof start + strlen(token);
    char *line = malloc(size);
    if (!line)
        return false;
    stpcpy(stpcpy(line, start), token);
    bool added = add_header(connection, line);
    explicit_bzero(line, size);
    free(line);
    return added;
}

static bool set_url(struct kube_connection *connection, const char *path)
{
    const struct kube_address *address = connection->address;
    bool ipv6 = strchr(address->host, ':');
    size_t size = sizeof address->host + strlen(path) + sizeof "https://[]:65535";
    char *url = malloc(size);
    if (!url)
        return false;
    snprintf(url, size, "https://%s%s%s:%d%s", ipv6 ? "[" : "", address->host, ipv6 ? "]" : "",
             address->port, path);
    bool set = SET(URL, url);
    free(url);
    return set;
}

static void clear_response(struct kube_connection *connection)
{
    char *body = connection->response.body;
    if (connection->room > KEPT_ROOM) {
        free(body);
        body = NULL;
        connection->room = 0;
    }
    connection->response = (struct kube_response){.body = body};
    connection->overflow = HF_OK;
}

hf_status hfi_kube_http_begin(struct kube_connection *connection, const char *method,
                              const char *path, const char *body, const char *token)
{
    for (const char *c = token; c && *c; c++)
        if (*c <= ' ' || *c > '~')
            return hfi_fail(HF_INVALID, "the token has a space, or a character that is not ASCII");
    clear_response(connection);
    wipe_headers(connection);
    hfi_hold_forks();
    connection->under_way =
        add_header(connection, "Accept: application/json") && add_header(connection, "Expect:") &&
        (!body || add_header(connection, "Content-Type: application/json")) &&
        (!token || add_token(connection, token)) && SET(HTTPHEADER, connection->headers) &&
        set_url(connection, path) && (body ? SET(COPYPOSTFIELDS, body) : SET(HTTPGET, 1L)) &&
        SET(CUSTOMREQUEST, method) &&
        curl_multi_add_handle(connection->multi, connection->easy) == CURLM_OK;
    hfi_allow_forks();
    return connection->under_way ? HF_OK : hfi_no_memory();
}

static hf_status explain(const struct kube_connection *connection, CURLcode result)
{
    const char *why = *connection->error ? connection->error : curl_easy_strerror(result);
    if (result == CURLE_OUT_OF_MEMORY || connection->overflow == HF_NO_MEMORY)
        return hfi_no_memory();
    if (connection->overflow != HF_OK)
        return hfi_fail(HF_UNAVAILABLE, "the reply is larger than the limit of %d bytes", BODY_MAX);
    if (result == CURLE_COULDNT_CONNECT) /* libcurl has asked for a second socket */
        return hfi_fail(HF_UNAVAILABLE, "the server closed the connection");
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return hfi_fail(HF_DENIED, "the server's certificate is not trusted; check ca=: %s", why);
    bool bad_file = result == CURLE_SSL_CACERT_BADFILE || result == CURLE_SSL_CERTPROBLEM;
    return hfi_fail(bad_file ? HF_INVALID : HF_UNAVAILABLE, "%s", why);
}

/* Lets libcurl do what it can without waiting, and gives it *timeout_ms until the next step. */
static hf_status step(struct kube_connection *connection, curl_socket_t ready, long *timeout_ms)
{
    struct section section = enter_curl();
    int count;
    CURLMcode code = curl_multi_socket_action(connection->multi, ready, 0, &count);
    const CURLMsg *end = curl_multi_info_read(connection->multi, &count);
    CURLcode result = end ? end->data.result : CURLE_OK;
    if (end) {
        curl_multi_remove_handle(connection->multi, connection->easy);
        connection->under_way = false;
        connection->response.complete = true;
    }
    curl_multi_timeout(connection->multi, timeout_ms);
    leave_curl(&section);
    if (code != CURLM_OK)
        return hfi_fail(HF_UNAVAILABLE, "%s", curl_multi_strerror(code));
    return result == CURLE_OK ? HF_OK : explain(connection, result);
}

const struct kube_response *hfi_kube_http_response(const struct kube_connection *connection)
{
    return &connection->response;
}

hf_status hfi_kube_http_advance(struct kube_connection *connection, const struct hfi_call *call)
{
    connection->grew = false;
    for (curl_socket_t ready = CURL_SOCKET_TIMEOUT; hfi_call_check(call) == HF_OK;) {
        long timeout_ms = -1;
        hf_status status = step(connection, ready, &timeout_ms);
        if (status != HF_OK || connection->grew || connection->response.complete)
            return status;
        struct hfi_call slice = timeout_ms < 0 ? *call : hfi_call_slice(call, timeout_ms);
        int fd = connection->events ? connection->fd : -1;
        ready = hfi_wait_fd(fd, connection->events, &slice) == HF_OK ? fd : CURL_SOCKET_TIMEOUT;
    }
    return HF_BUSY;
}

void hfi_kube_http_consume(struct kube_connection *connection, size_t size)
{
    struct kube_response *response = &connection->response;
    response->size -= size;
    if (size > 0)
        memmove(response->body, response->body + size, response->size);
}
