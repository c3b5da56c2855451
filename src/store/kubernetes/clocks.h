/* The two clocks that more than one process can read: this boot's, and the API server's. */
#ifndef HOLDFAST_KUBE_CLOCKS_H
#define HOLDFAST_KUBE_CLOCKS_H

#include "store/kubernetes/kube.h"

enum { KUBE_TIME_SIZE = 80 };

/* An id that processes share only if hfi_now() is the same clock for them. */
void hfi_kube_name_clock(char id[KUBE_CLOCK_SIZE]);

/* Sets the server's clock by the Date of a reply that has just come. */
void hfi_kube_note_date(struct kube_store *kube, int64_t unix_s);

/* The server's wall clock, up to a second behind. It is a hint, and never proves an expiry. */
int64_t hfi_kube_server_ms(const struct kube_store *kube);

/* RFC 3339 in UTC. The server demands microseconds. A time that cannot be read is -1. */
void hfi_kube_format_time(char text[KUBE_TIME_SIZE], int64_t unix_ms);
int64_t hfi_kube_parse_time(const char *text);

#endif
