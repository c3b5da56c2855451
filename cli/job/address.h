/* Where a guard listens for nested runs: abstract sockets, which leave no file behind. */
#ifndef HOLDFAST_CLI_ADDRESS_H
#define HOLDFAST_CLI_ADDRESS_H

#include <sys/types.h>

/* Each gives a socket, or -1 with errno. Accepting on the first never waits. */
int address_listen(const char *address);
int address_connect(const char *address);

/* The process that connected or listened at the other end; 0 if this one cannot see it. */
pid_t address_peer(int socket);

#endif
