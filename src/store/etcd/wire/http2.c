#include "store/etcd/wire/http2.h"

#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "base/text.h"
#include "store/etcd/wire/request.h"

enum { WINDOW = 16 << 20, WRITE_MAX = 1 << 16, UNREAD_MAX = HFI_ETCD_REPLY_MAX + WINDOW };

void hfi_etcd_name_host(char address[HFI_ETCD_ADDRESS_SIZE], const struct hfi_host *host)
{
    snprintf(address, HFI_ETCD_ADDRESS_SIZE, strchr(host->name, ':') ? "[%s]:%d" : "%s:%d",
             host->name, host->port);
}

static struct hfi_etcd_rpc *rpc_of(nghttp2_session *session, int32_t id)
{
    return nghttp2_session_get_stream_user_data(session, id);
}

static void end_rpc(struct hfi_etcd_http2 *http2, struct hfi_etcd_rpc *rpc, const char *why)
{
    if (rpc->grpc_status < 0)
        snprintf(rpc->text, sizeof rpc->text, "%s", why);
    rpc->ended = true;
    DL_DELETE(http2->rpcs, rpc);
}

void hfi_etcd_http2_cancel(struct hfi_etcd_http2 *http2, struct hfi_etcd_rpc *rpc, const char *why)
{
    if (rpc->ended)
        return;
    nghttp2_session_set_stream_user_data(http2->session, rpc->id, NULL);
    /* Without the memory for this, only closing the connection ends the stream. */
    if (nghttp2_submit_rst_stream(http2->session, NGHTTP2_FLAG_NONE, rpc->id, NGHTTP2_CANCEL) != 0)
        http2->draining = true;
    end_rpc(http2, rpc, why);
}

static void cancel_for_memory(struct hfi_etcd_http2 *http2, struct hfi_etcd_rpc *rpc)
{
    rpc->out_of_memory = true;
    hfi_etcd_http2_cancel(http2, rpc, "out of memory");
}

/* nghttp2's callbacks */

static ssize_t give_data(nghttp2_session *session, int32_t id, uint8_t *bytes, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *arg)
{
    (void)source, (void)arg;
    struct hfi_etcd_rpc *rpc = rpc_of(session, id);
    size_t left = rpc ? hfi_etcd_buffer_size(&rpc->out) : 0;
    if (left == 0)
        return NGHTTP2_ERR_DEFERRED;
    size_t size = left < room ? left : room;
    memcpy(bytes, rpc->out.bytes + rpc->out.start, size);
    hfi_etcd_buffer_drop(&rpc->out, size);
    if (size == left && !rpc->streaming)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    rpc->sent = true;
    return (ssize_t)size;
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                       size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                       void *arg)
{
    (void)name_size, (void)value_size, (void)flags, (void)arg;
    struct hfi_etcd_rpc *rpc = rpc_of(session, frame->hd.stream_id);
    if (!rpc)
        return 0;
    const char *key = (const char *)name, *text = (const char *)value;
    int64_t number;
    bool is_code = hfi_parse_int(text, &number) && number >= 0 && number < 1000;
    if (is_code && strcmp(key, ":status") == 0)
        rpc->http_status = (int)number;
    if (is_code && strcmp(key, "grpc-status") == 0)
        rpc->grpc_status = (int)number;
    if (strcmp(key, "grpc-message") == 0) {
        snprintf(rpc->text, sizeof rpc->text, "%s", text);
        if (!hfi_percent_decode(rpc->text))
            snprintf(rpc->text, sizeof rpc->text, "%s", text);
    }
    return 0;
}

static int take_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                     size_t size, void *arg)
{
    (void)flags;
    struct hfi_etcd_rpc *rpc = rpc_of(session, id);
    if (!rpc || rpc->http_status != 200)
        return 0;
    if (hfi_etcd_buffer_size(&rpc->in) + size > UNREAD_MAX)
        hfi_etcd_http2_cancel(arg, rpc, "the server's reply is too long");
    else if (!hfi_etcd_buffer_add(&rpc->in, bytes, size))
        cancel_for_memory(arg, rpc);
    return 0;
}

static int take_frame(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
    struct hfi_etcd_http2 *http2 = arg;
    http2->greeted |= frame->hd.type == NGHTTP2_SETTINGS;
    http2->draining |= frame->hd.type == NGHTTP2_GOAWAY;
    /* A server that has answered is done, though a request may not have been sent to its end. */
    struct hfi_etcd_rpc *rpc = rpc_of(session, frame->hd.stream_id);
    if (rpc && (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
        frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
        nghttp2_session_get_stream_local_close(session, rpc->id) == 0)
        hfi_etcd_http2_cancel(http2, rpc, "the server is not etcd: it does not speak gRPC");
    return 0;
}

static int take_end(nghttp2_session *session, int32_t id, uint32_t code, void *arg)
{
    struct hfi_etcd_rpc *rpc = rpc_of(session, id);
    if (!rpc)
        return 0;
    char why[96];
    if (code == NGHTTP2_REFUSED_STREAM)
        rpc->sent = false;
    if (code != NGHTTP2_NO_ERROR || !rpc->http_status)
        snprintf(why, sizeof why, "the server dropped the request: %s",
                 nghttp2_http2_strerror(code));
    else
        snprintf(why, sizeof why, "the server is not etcd: it gave HTTP status %d, and no gRPC one",
                 rpc->http_status);
    end_rpc(arg, rpc, why);
    return 0;
}

hf_status hfi_etcd_http2_open(struct hfi_etcd_http2 *http2)
{
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        return hfi_no_memory();
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, take_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, take_end);
    nghttp2_session *session;
    int error = nghttp2_session_client_new(&session, callbacks, http2);
    nghttp2_session_callbacks_del(callbacks);
    if (error)
        return hfi_no_memory();
    http2->session = session;

    const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                                               {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW}};
    if (nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, 2) != 0 ||
        nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, WINDOW) != 0)
        return hfi_no_memory();
    return HF_OK;
}

void hfi_etcd_http2_close(struct hfi_etcd_http2 *http2)
{
    nghttp2_session_del(http2->session);
    hfi_transport_close(&http2->transport);
    hfi_etcd_buffer_free(&http2->out);
}

static hf_status broken(ssize_t error)
{
    return error == NGHTTP2_ERR_NOMEM
               ? hfi_no_memory()
               : hfi_fail(HF_UNAVAILABLE, "HTTP/2: %s", nghttp2_strerror((int)error));
}

/* Gathers frames, so that a request takes one write. */
static hf_status gather(struct hfi_etcd_http2 *http2)
{
    while (hfi_etcd_buffer_size(&http2->out) < WRITE_MAX) {
        const uint8_t *bytes;
        ssize_t size = nghttp2_session_mem_send(http2->session, &bytes);
        if (size <= 0)
            return size == 0 ? HF_OK : broken(size);
        if (!hfi_etcd_buffer_add(&http2->out, bytes, (size_t)size))
            return hfi_no_memory();
    }
    return HF_OK;
}

hf_status hfi_etcd_http2_flush(struct hfi_etcd_http2 *http2)
{
    struct hfi_etcd_buffer *out = &http2->out;
    for (;;) {
        hf_status status = gather(http2);
        size_t size = hfi_etcd_buffer_size(out);
        if (status != HF_OK)
            return status;
        if (size == 0)
            break;
        short events;
        status =
            hfi_transport_write(&http2->transport, (char *)out->bytes + out->start, &size, &events);
        if (status != HF_OK || size == 0)
            return status;
        hfi_etcd_buffer_drop(out, size);
    }
    if (nghttp2_session_want_read(http2->session))
        return HF_OK;
    return hfi_fail(HF_UNAVAILABLE, http2->draining ? "the server closed the connection"
                                                    : "the server broke the rules of HTTP/2");
}

hf_status hfi_etcd_http2_read(struct hfi_etcd_http2 *http2)
{
    char bytes[HFI_TLS_RECORD_MAX];
    size_t size = sizeof bytes;
    short events;
    hf_status status = hfi_transport_read(&http2->transport, bytes, &size, &events);
    if (status != HF_OK || size == 0)
        return status;
    /* A server begins with its settings, whose length begins with a zero. */
    if (!http2->heard && (bytes[0] != 0 || (size > 3 && bytes[3] != NGHTTP2_SETTINGS)))
        return hfi_fail(HF_UNAVAILABLE, "the server does not speak gRPC");
    http2->heard = hfi_now();
    ssize_t used = nghttp2_session_mem_recv(http2->session, (uint8_t *)bytes, size);
    if (used < 0)
        return broken(used);
    return hfi_etcd_http2_flush(http2);
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NONE};
}

void hfi_etcd_http2_start(struct hfi_etcd_http2 *http2, struct hfi_etcd_rpc *rpc, const char *token)
{
    /* With hasleader, a member that has none refuses at once, and ends the streams that it has. */
    const nghttp2_nv headers[] = {
        header(":method", "POST"),
        header(":scheme", http2->transport.session ? "https" : "http"),
        header(":path", rpc->method->path),
        header(":authority", http2->authority),
        header("content-type", "application/grpc"),
        header("te", "trailers"),
        header("user-agent", "holdfast/" HF_VERSION),
        header("hasleader", "true"),
        header("token", token ? token : ""),
    };
    size_t count = sizeof headers / sizeof *headers - !token;
    rpc->grpc_status = -1;
    rpc->began = hfi_now();
    DL_APPEND(http2->rpcs, rpc);
    if (http2->draining && !rpc->is_probe) {
        end_rpc(http2, rpc, "the server is closing the connection");
        return;
    }
    nghttp2_data_provider provider = {.read_callback = give_data};
    rpc->id = nghttp2_submit_request(http2->session, NULL, headers, count, &provider, rpc);
    if (rpc->id < 0) { /* as when a connection has used all its ids */
        http2->draining = true;
        rpc->out_of_memory = rpc->id == NGHTTP2_ERR_NOMEM;
        end_rpc(http2, rpc, nghttp2_strerror(rpc->id));
    }
}

void hfi_etcd_http2_resume(struct hfi_etcd_http2 *http2, struct hfi_etcd_rpc *rpc)
{
    if (nghttp2_session_resume_data(http2->session, rpc->id) == NGHTTP2_ERR_NOMEM)
        cancel_for_memory(http2, rpc);
}
