/* Keeping the library's descriptors from a forked child.
 *
 * A connection lasts while any process has its socket, so a child would keep a dead parent's
 * transaction and subscriptions alive. In the child, each registered descriptor is therefore
 * replaced by a socket that leads nowhere. That sends nothing to the server, and the number stays
 * taken, so a driver that still knows it cannot reach one of the program's files through it. */
#ifndef HOLDFAST_FORK_H
#define HOLDFAST_FORK_H

#include "base/error.h"

/* Put these around a call that may open a descriptor. The second registers `fd`, which may be -1 or
 * registered already. They make a section, so fork() waits for that: see fork_gate.h. A descriptor
 * is known by its inode as well as its number, so a socket needs no unregistering: whoever owns it
 * just closes it. */
HFI_API void hfi_opening_begin(void);
HFI_API hf_status hfi_opening_end(int fd);

/* Registers a descriptor that a driver's own thread has opened, and may close at any time. `copy`
 * is a dup() of it. */
HFI_API hf_status hfi_register_descriptor(int fd, int copy);

/* Unregisters and closes. A file or folder needs this, since the program may open the same one
 * under the same number. */
HFI_API void hfi_close_registered(int fd);

/* For the fork handlers. The first locks the table, and each of the others unlocks it. */
void hfi_fork_prepare(void);
void hfi_fork_parent(void);
void hfi_fork_child(void);

#endif
