#include "net/transport.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

hf_status hfi_transport_handshake(struct hfi_transport *transport,
                                  const struct hfi_tls_client *client, const char *host,
                                  short *events)
{
    const struct hfi_tls *tls = transport->tls = client->module;
    hf_status status = transport->session
                           ? HF_OK
                           : tls->begin(client->context, transport->fd, host, &transport->session);
    return status == HF_OK ? tls->handshake(transport->session, events) : status;
}

hf_status hfi_transport_write(struct hfi_transport *transport, const char *bytes, size_t *size,
                              short *events)
{
    if (transport->session)
        return transport->tls->write(transport->session, bytes, size, events);
    ssize_t sent = send(transport->fd, bytes, *size, MSG_NOSIGNAL);
    *size = sent < 0 ? 0 : (size_t)sent;
    *events = POLLOUT;
    return sent >= 0 || errno == EAGAIN || errno == EINTR ? HF_OK : hfi_fail(HF_UNAVAILABLE, "%m");
}

hf_status hfi_transport_read(struct hfi_transport *transport, char *bytes, size_t *size,
                             short *events)
{
    if (transport->session)
        return transport->tls->read(transport->session, bytes, size, events);
    ssize_t got = recv(transport->fd, bytes, *size, 0);
    *size = got < 0 ? 0 : (size_t)got;
    *events = POLLIN;
    if (got == 0)
        return hfi_fail(HF_UNAVAILABLE, "the server closed the connection");
    return got > 0 || errno == EAGAIN || errno == EINTR ? HF_OK
                                                        : hfi_fail(HF_UNAVAILABLE, "receive: %m");
}

void hfi_transport_close(struct hfi_transport *transport)
{
    if (transport->session)
        transport->tls->end(transport->session);
    if (transport->fd >= 0)
        close(transport->fd);
}
