/* Shared queues, lists, sets, maps and counters. They need Redis or a SQL store.
 *
 * A name follows the rules for lock names, and stands for one collection. Using it as another type
 * is HF_INVALID, except that a queue is a list. A collection that was never written is empty.
 * Elements, map keys and map values are any bytes, up to HF_VALUE_MAX.
 *
 * Each call is atomic, apart from those that visit. A write or pop whose reply was lost returns
 * HF_IN_DOUBT, and is not repeated. */
#ifndef HOLDFAST_COLLECTION_H
#define HOLDFAST_COLLECTION_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An element that was read. The caller frees `data`. On failure it is zeroed. */
typedef struct hf_element {
    void *data; /* from malloc(), followed by a NUL that `size` does not count */
    size_t size;
} hf_element;

/* Visitors return 0 to go on, and anything else to stop. They run on the calling thread and may use
 * the client. What they are given is followed by a NUL, and lives until they return.
 *
 * The store is read a page at a time, so the result is not a snapshot: while others write, a list
 * may shift under the visit, and a set's member or a map's entry may come twice. */
typedef int (*hf_element_fn)(const void *data, size_t size, void *arg);
typedef int (*hf_entry_fn)(const void *key, size_t key_size, const void *value, size_t size,
                           void *arg);

/* Queues and deques. First in, first out is to push at the back and pop at the front. */

typedef enum hf_end { HF_FRONT, HF_BACK } hf_end;

/* Adds an element at one end of a queue. */
HF_API hf_status hf_queue_push(hf_client *client, const char *name, hf_end end, const void *data,
                               size_t size);

/* Takes an element, waiting up to wait_ms for one. `cancel` may be NULL. If there is none, the
 * result is HF_NOT_FOUND for HF_TRY, HF_BUSY after a wait, or HF_CANCELLED, and nothing was taken.
 * Outages are waited out as in hf_lock(). */
HF_API hf_status hf_queue_pop(hf_client *client, const char *name, hf_end end, int64_t wait_ms,
                              hf_cancel *cancel, hf_element *element);

/* Reads the element at one end of a queue, and leaves it there. HF_NOT_FOUND if the queue is
 * empty. */
HF_API hf_status hf_queue_peek(hf_client *client, const char *name, hf_end end,
                               hf_element *element);

/* Counts the elements of a queue. */
HF_API hf_status hf_queue_length(hf_client *client, const char *name, int64_t *length);

/* Lists. Indexes start at 0, and -1 is the last element. One outside the list is HF_NOT_FOUND. */

/* Adds an element at the end of a list. */
HF_API hf_status hf_list_append(hf_client *client, const char *name, const void *data, size_t size);

/* Inserts before the element at `index`, which may also be the list's length. */
HF_API hf_status hf_list_insert(hf_client *client, const char *name, int64_t index,
                                const void *data, size_t size);

/* Reads the element at `index` of a list. */
HF_API hf_status hf_list_get(hf_client *client, const char *name, int64_t index,
                             hf_element *element);

/* Replaces the element at `index` of a list. */
HF_API hf_status hf_list_set(hf_client *client, const char *name, int64_t index, const void *data,
                             size_t size);

/* Removes the first element that has these bytes. HF_NOT_FOUND if none has. */
HF_API hf_status hf_list_remove(hf_client *client, const char *name, const void *data, size_t size);

/* Removes the element at `index` of a list. */
HF_API hf_status hf_list_remove_at(hf_client *client, const char *name, int64_t index);

/* Visits the elements from `first` to `last`, both included, as far as the list has them. */
HF_API hf_status hf_list_range(hf_client *client, const char *name, int64_t first, int64_t last,
                               hf_element_fn visit, void *arg);

/* Counts the elements of a list. */
HF_API hf_status hf_list_length(hf_client *client, const char *name, int64_t *length);

/* Sets */

/* Adds a member to a set. *added, unless that is NULL, says whether the member is new. */
HF_API hf_status hf_set_add(hf_client *client, const char *name, const void *data, size_t size,
                            int *added);

/* Removes a member from a set. HF_NOT_FOUND if it is not a member. */
HF_API hf_status hf_set_remove(hf_client *client, const char *name, const void *data, size_t size);

/* Looks for a member of a set: HF_OK if it is one, and HF_NOT_FOUND if not. */
HF_API hf_status hf_set_contains(hf_client *client, const char *name, const void *data,
                                 size_t size);

/* Counts the members of a set. */
HF_API hf_status hf_set_size(hf_client *client, const char *name, int64_t *size);

/* Visits the members, in no set order. */
HF_API hf_status hf_set_members(hf_client *client, const char *name, hf_element_fn visit,
                                void *arg);

/* Maps */

/* Sets the value of a key in a map, in place of any that it had. */
HF_API hf_status hf_map_put(hf_client *client, const char *name, const void *key, size_t key_size,
                            const void *value, size_t size);

/* Adds a key and its value to a map. HF_CONFLICT, and no change, if the map has the key. */
HF_API hf_status hf_map_put_if_absent(hf_client *client, const char *name, const void *key,
                                      size_t key_size, const void *value, size_t size);

/* Reads the value of a key in a map. HF_NOT_FOUND if the map lacks the key. */
HF_API hf_status hf_map_get(hf_client *client, const char *name, const void *key, size_t key_size,
                            hf_element *value);

/* Removes a key and its value from a map. HF_NOT_FOUND if the map lacks the key. */
HF_API hf_status hf_map_remove(hf_client *client, const char *name, const void *key,
                               size_t key_size);

/* Counts the entries of a map. */
HF_API hf_status hf_map_size(hf_client *client, const char *name, int64_t *size);

/* Visits the entries, in no set order. */
HF_API hf_status hf_map_entries(hf_client *client, const char *name, hf_entry_fn visit, void *arg);

/* Counters. One that was never written is 0. */

/* Adds `delta`, which may be negative, to a counter. The sum goes to *value, unless that is NULL.
 * HF_INVALID, and no change, if it would overflow. */
HF_API hf_status hf_counter_add(hf_client *client, const char *name, int64_t delta, int64_t *value);

/* Reads a counter. */
HF_API hf_status hf_counter_get(hf_client *client, const char *name, int64_t *value);

/* Sets a counter, whatever it was. */
HF_API hf_status hf_counter_set(hf_client *client, const char *name, int64_t value);

/* Sets the counter if it is `expected`, and is otherwise HF_CONFLICT. Either way, what it was goes
 * to *found, unless that is NULL. */
HF_API hf_status hf_counter_compare_and_set(hf_client *client, const char *name, int64_t expected,
                                            int64_t value, int64_t *found);

#ifdef __cplusplus
}
#endif

#endif
