/* Wake-ups: a datagram with the claim's id, to an abstract socket named after its client. Anyone on
 * the host can send one, so it only makes the waiter look at the file. */
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "net/net.h"
#include "store/sql/sqlite/sqlite.h"
#include "store/sql/waiting.h"

/* `id` is a client's, or a claim's, which starts with its client's. */
static socklen_t address_of(struct sockaddr_un *address, const char *id)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "holdfast-%.*s",
                          HFI_CLIENT_ID_LENGTH, id);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

void hfi_sqlite_send_wakes(struct hfi_sqlite_connection *connection)
{
    for (size_t at = 0; at < connection->woken.size; at += HFI_CLAIM_ID_LENGTH) {
        if (connection->wake_socket < 0 &&
            hfi_socket(AF_UNIX, SOCK_DGRAM, &connection->wake_socket) != HF_OK)
            return;
        const char *id = connection->woken.data + at;
        struct sockaddr_un address;
        socklen_t size = address_of(&address, id);
        sendto(connection->wake_socket, id, HFI_CLAIM_ID_LENGTH, MSG_NOSIGNAL,
               (struct sockaddr *)&address, size);
    }
}

hf_status hfi_sqlite_listen(struct hfi_sql *sql, const struct hfi_call *call)
{
    struct sockaddr_un address;
    socklen_t size = address_of(&address, sql->store.client_id);
    int fd;
    hf_status status = hfi_socket(AF_UNIX, SOCK_DGRAM, &fd);
    if (status != HF_OK)
        return status;
    if (bind(fd, (struct sockaddr *)&address, size) == 0)
        hfi_sql_listening(sql);
    else
        status = hfi_fail(HF_UNSUPPORTED, "bind: %m");

    while (status == HF_OK && (status = hfi_wait_fd(fd, POLLIN, call)) == HF_OK) {
        char id[HFI_CLAIM_ID_LENGTH + 1] = "";
        if (recv(fd, id, HFI_CLAIM_ID_LENGTH, 0) == HFI_CLAIM_ID_LENGTH)
            hfi_wake(&sql->store, id, 0);
        status = hfi_call_check(call);
    }
    close(fd);
    return status;
}
