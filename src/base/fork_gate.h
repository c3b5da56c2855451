/* Keeping fork() out of other people's code.
 *
 * SQLite, OpenSSL, the resolver and the loader have mutexes for the whole process. If a thread has
 * one locked at fork(), it stays locked in the child, whose own client would hang. So calls into
 * them are made in a section. fork() closes a gate to new sections, and waits for those under way.
 *
 * A driver may block, so that wait ends after a quarter of a second. Later forks do not wait for
 * the same sections again. */
#ifndef HOLDFAST_FORK_GATE_H
#define HOLDFAST_FORK_GATE_H

#include "base/export.h"

/* Begin and end a section. Sections nest, and leave errno alone. The first may wait for a fork(),
 * so never call it with the process's mutex. */
HFI_API void hfi_hold_forks(void);
HFI_API void hfi_allow_forks(void);

/* Put these around a wait during which the driver has no mutex locked. They leave the thread's
 * section, if it is in one, and come back. The second takes what the first returned. */
HFI_API unsigned hfi_suspend_section(void);
HFI_API void hfi_resume_section(unsigned suspended);

/* Call once, before the rest. Returns an errno, or 0. */
int hfi_fork_gate_init(void);

/* For the last thing that a thread does: see fork_gate.c. */
void hfi_hold_forks_until_exit(void);

/* For the fork handlers. */
void hfi_fork_gate_close(void);
void hfi_fork_gate_open_in_parent(void);
void hfi_fork_gate_open_in_child(void);

#endif
