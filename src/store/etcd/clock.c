#include "store/etcd/clock.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fork_gate.h"
#include "net/net.h"
#include "store/etcd/doctor.h"
#include "store/etcd/wire/members.h"
#include "store/tls_settings.h"

enum { HEAD_SIZE = 4096 };

struct etcd_clock {
    pthread_mutex_t mutex;
    struct hfi_url *url;
    struct hfi_tls_client tls; /* apart from the wire's, which asks for HTTP/2 */
    bool tls_is_open;
    int64_t boot_ms; /* the server's time when hfi_now() was 0, as far as is known */
};

struct etcd_clock *hfi_etcd_clock_new(struct hfi_url *url)
{
    struct etcd_clock *clock = calloc(1, sizeof *clock);
    if (clock) {
        pthread_mutex_init(&clock->mutex, NULL);
        clock->url = url;
    }
    return clock;
}

void hfi_etcd_clock_free(struct etcd_clock *clock)
{
    if (!clock)
        return;
    hfi_tls_client_close(&clock->tls);
    pthread_mutex_destroy(&clock->mutex);
    free(clock);
}

/* Few clients ask for the time, so this waits until one does. */
static hf_status open_tls(struct etcd_clock *clock)
{
    struct hfi_tls_rules rules = {.wanted = strcmp(clock->url->scheme, "etcds") == 0,
                                  .schemes = "etcds://"};
    pthread_mutex_lock(&clock->mutex);
    hf_status status =
        clock->tls_is_open ? HF_OK : hfi_tls_client_open(&clock->tls, clock->url, rules);
    clock->tls_is_open = status == HF_OK;
    pthread_mutex_unlock(&clock->mutex);
    return status;
}

static hf_status send_request(struct hfi_transport *transport, const struct hfi_host *host,
                              const struct hfi_call *call)
{
    char address[HFI_ETCD_ADDRESS_SIZE];
    hfi_etcd_name_host(address, host);
    char request[sizeof address + 64];
    snprintf(request, sizeof request,
             "GET /version HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", address);
    hf_status status = HF_OK;
    short events = POLLOUT;
    for (const char *rest = request; *rest && status == HF_OK;) {
        size_t size = strlen(rest);
        status = hfi_wait_fd(transport->fd, events, call);
        if (status == HF_OK &&
            (status = hfi_transport_write(transport, rest, &size, &events)) == HF_OK)
            rest += size;
    }
    return status;
}

/* Reads until the headers have ended, or fill the room. */
static hf_status receive_head(struct hfi_transport *transport,
                              char head[HEAD_SIZE + HFI_TLS_RECORD_MAX],
                              const struct hfi_call *call)
{
    hf_status status = HF_OK;
    short events = POLLIN;
    *head = '\0';
    for (size_t length = 0; status == HF_OK && length < HEAD_SIZE && !strstr(head, "\r\n\r\n");) {
        size_t size = HFI_TLS_RECORD_MAX;
        status = hfi_wait_fd(transport->fd, events, call);
        if (status == HF_OK &&
            (status = hfi_transport_read(transport, head + length, &size, &events)) == HF_OK)
            head[length += size] = '\0';
    }
    return status;
}

/* Reads "Date: Fri, 01 Jan 2027 07:00:00 GMT". strptime() would want the locale's month. */
static bool parse_date(const char *head, int64_t *unix_s)
{
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    const char *date = strcasestr(head, "\r\nDate: ");
    if (!date || strnlen(date, 37) < 37 || strncmp(date + 33, " GMT", 4) != 0)
        return false;
    const char *month = strstr(months, (char[]){date[16], date[17], date[18], '\0'});
    struct tm parts = {0};
    if (!month || !strptime(date + 13, "%d", &parts) || !strptime(date + 20, "%Y %H:%M:%S", &parts))
        return false;
    parts.tm_mon = (int)(month - months) / 3;
    hfi_hold_forks(); /* the C library locks its time zone */
    *unix_s = timegm(&parts);
    hfi_allow_forks();
    return *unix_s > 0;
}

static hf_status ask_date(const struct etcd_clock *clock, struct hfi_host host, int64_t *unix_s,
                          const struct hfi_call *call)
{
    host.port = host.port ? host.port : HFI_ETCD_PORT;
    struct hfi_transport transport = {.fd = -1};
    hf_status status = hfi_connect_tcp(host.name, host.port, &transport.fd, call);
    for (short events = POLLOUT; clock->tls.module && status == HF_OK && events;)
        if ((status = hfi_wait_fd(transport.fd, events, call)) == HF_OK)
            status = hfi_transport_handshake(&transport, &clock->tls, host.name, &events);
    char head[HEAD_SIZE + HFI_TLS_RECORD_MAX];
    if (status == HF_OK)
        status = send_request(&transport, &host, call);
    if (status == HF_OK)
        status = receive_head(&transport, head, call);
    hfi_transport_close(&transport);
    if (status == HF_OK && !parse_date(head, unix_s))
        return hfi_fail(HF_UNSUPPORTED, "the reply has no Date");
    return status;
}

/* Each Date gives a range for boot_ms. Keeping the highest start that they all allow makes the time
 * more exact with use, and the difference between two readings exact. */
static int64_t refine(struct etcd_clock *clock, int64_t unix_s, hfi_time sent)
{
    int64_t now_ms = hfi_now() / HFI_MS;
    int64_t least_ms = unix_s * 1000 - now_ms;
    int64_t most_ms = unix_s * 1000 + 1000 - sent / HFI_MS;
    pthread_mutex_lock(&clock->mutex);
    if (clock->boot_ms < least_ms || clock->boot_ms > most_ms)
        clock->boot_ms = least_ms;
    int64_t unix_ms = clock->boot_ms + now_ms;
    pthread_mutex_unlock(&clock->mutex);
    return unix_ms;
}

hf_status hfi_etcd_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    struct etcd_clock *clock = ((struct etcd_store *)store)->clock;
    hf_status status = hfi_etcd_ping(store, call); /* any web server has a Date */
    if (status == HF_OK)
        status = open_tls(clock);
    if (status != HF_OK)
        return status;
    size_t count = clock->url->host_count;
    for (size_t i = 0; i < count && !hfi_call_cancelled(call); i++) {
        struct hfi_call share = hfi_call_share(call, count - i);
        hfi_time sent = hfi_now();
        int64_t unix_s = 0;
        hfi_count_round_trip(store);
        status = ask_date(clock, clock->url->hosts[i], &unix_s, &share);
        if (status == HF_OK) {
            *unix_ms = refine(clock, unix_s, sent);
            return HF_OK;
        }
    }
    return hfi_call_cancelled(call)
               ? hfi_call_check(call)
               : hfi_fail_in(status, "cannot read the server's time, for which its client port "
                                     "must answer HTTP too");
}
