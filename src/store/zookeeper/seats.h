/* The nodes of a claim with several permits: see store/seats.h. One transaction makes them, so
 * their numbers are consecutive and they share a token. One transaction deletes them. */
#ifndef HOLDFAST_ZK_SEATS_H
#define HOLDFAST_ZK_SEATS_H

#include "store/seats.h"
#include "store/zookeeper/operation.h"

/* Each of these two fills in a request, whose steps last until the next or until the operation
 * ends. They fail only for want of memory. */

/* Creates the seats, with op->description of that size as their data. */
hf_status hfi_zk_seats_create(struct zk_operation *op, size_t size, struct zk_request *request);

/* Deletes the seats that are in the queue, and has their number as its `size`. */
hf_status hfi_zk_seats_delete(struct zk_operation *op, const struct zk_queue *queue,
                              struct zk_request *request);

/* How many of the claim's seats are in the queue. */
size_t hfi_zk_seats_found(const struct hfi_claim *claim, const struct zk_queue *queue);

/* Whether the claim has seats, and a listing shows any of them. */
bool hfi_zk_seats_remain(const struct hfi_claim *claim, const struct zk_reply *listing);

/* Whether the claim would have to wait if it joined the queue. False if its limit differs from that
 * of the others, which is for the rule to report. */
bool hfi_zk_seats_would_wait(const struct hfi_claim *claim, const struct zk_queue *queue);

/* The node of a granted claim, or of one seat of it as hfi_claim_seat() gives that. */
const char *hfi_zk_seat_node(const struct hfi_claim *seat, char room[ZK_OWN_NODE_SIZE]);

#endif
