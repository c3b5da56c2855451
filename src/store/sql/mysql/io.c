/* Making the client library keep deadlines and leave the process alone. */
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/fork.h"
#include "base/fork_gate.h"
#include "store/sql/mysql/mysql.h"
#include "store/sql/openssl.h"

/* The library's hook for waiting takes no argument of ours. */
static _Thread_local struct hfi_mysql_io *current;

/* The library sets its socket neither to close on exec nor to stay non-blocking for a TLS
 * handshake. With a timeout, even a blocking read soon comes back to the hook. */
static void tame(int fd)
{
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    struct timeval brief = {.tv_usec = 10000};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief);
}

static int wait_for_socket(my_socket fd, my_bool reading, int timeout)
{
    (void)timeout;
    if (!current->connection->connected)
        tame(fd);
    const MYSQL *db = current->connection->db;
    if (db->server_version) /* it has sent its greeting, however slow the rest may be */
        hfi_reached(&current->connection->base.sql->store);
    if (current->opening)
        hfi_register_descriptor(fd, fd); /* a failure is reported when log_in() does so again */
    current->status =
        hfi_sql_wait(&current->connection->base, fd, reading ? POLLIN : POLLOUT, current->call);
    current->connection->base.abandoned.fd = -1; /* the library closes it after a failed wait */
    if (current->status == HF_OK && !reading && !current->connection->connected)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &current->socket_error, &(socklen_t){sizeof(int)});
    return current->status == HF_OK && current->socket_error == 0;
}

/* The library starts by ignoring SIGPIPE for the whole process. */
static void start_library(void)
{
    struct sigaction before;
    sigaction(SIGPIPE, NULL, &before);
    hfi_sql_keep_openssl_at_exit();
    mysql_library_init(0, NULL, NULL);
    sigaction(SIGPIPE, &before, NULL);
}

MYSQL *hfi_mysql_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    hfi_hold_forks();
    pthread_once(&once, start_library);
    MYSQL *db = mysql_init(NULL);
    hfi_allow_forks();
    if (db && mysql_optionsv(db, MARIADB_OPT_IO_WAIT, wait_for_socket) != 0) {
        mysql_close(db);
        return NULL;
    }
    return db;
}

static sigset_t just_sigpipe(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

/* Under TLS the library writes without MSG_NOSIGNAL. */
void hfi_mysql_enter(struct hfi_mysql_io *io, struct hfi_mysql_connection *connection,
                     const struct hfi_call *call)
{
    *io = (struct hfi_mysql_io){.connection = connection, .call = call};
    current = io;
    hfi_hold_forks();
    if (connection->encrypted)
        hfi_sql_clear_openssl_errors();
    if (!connection->connected || connection->encrypted) {
        sigset_t set = just_sigpipe();
        pthread_sigmask(SIG_BLOCK, &set, &io->mask);
        io->masked = !sigismember(&io->mask, SIGPIPE);
    }
}

void hfi_mysql_leave(struct hfi_mysql_io *io)
{
    current = NULL;
    hfi_allow_forks();
    if (io->masked) {
        sigset_t set = just_sigpipe();
        sigtimedwait(&set, NULL, &(struct timespec){0});
        pthread_sigmask(SIG_SETMASK, &io->mask, NULL);
    }
}
