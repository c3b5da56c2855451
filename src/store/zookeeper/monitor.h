/* The thread that starts, watches over and closes a session's handle.
 *
 * libzookeeper's own limits grow with the lease: it gives a silent server two thirds of it, and
 * rests for a sixtieth between rounds. The monitor makes both depend on timeout= instead. */
#ifndef HOLDFAST_ZK_MONITOR_H
#define HOLDFAST_ZK_MONITOR_H

/* The thread's function, whose argument is the session. */
void *hfi_zk_monitor(void *arg);

#endif
