/* The subcommands for collections, and their rows in the table of subcommands. */
#ifndef HOLDFAST_CLI_COLLECTIONS_COMMANDS_H
#define HOLDFAST_CLI_COLLECTIONS_COMMANDS_H

#include "args.h"

#define ELEMENT_HELP                                                                               \
    "A VALUE of - is read from stdin. Only on Redis and SQL.\n"                                    \
    "Exit status: 1 if the element is absent, 74 if a write may or may not have applied."
#define INDEX_HELP "The first INDEX is 0, and -1 is the last element.\n" ELEMENT_HELP
#define POP_HELP                                                                                   \
    "The default is not to wait. Only on Redis and SQL.\n"                                         \
    "Exit status: 1 if the queue is empty, 75 if it still is after --wait, 74 if an\n"             \
    "element may have been taken and lost."
#define COUNTER_HELP                                                                               \
    "A counter has 64 bits and a sign, and starts at 0. Only on Redis and SQL.\n"                  \
    "Exit status: 64 if it would overflow, 74 if a write may or may not have applied."

#define ENDS (WITH(FRONT) | WITH(BACK))

/* clang-format off */
#define COLLECTION_COMMANDS(X) \
    X("queue push", "NAME VALUE", "add an element at the back", ENDS, queue_push, ELEMENT_HELP) \
    X("queue pop", "NAME", "take the element at the front, and print it", \
      ENDS | WITH(NONBLOCK) | WITH(WAIT) | WITH(BLOCK) | WITH(WAIT_FOR_STORE), queue_pop, \
      POP_HELP) \
    X("queue peek", "NAME", "print the element at the front", ENDS, queue_peek, ELEMENT_HELP) \
    X("queue length", "NAME", "print the number of elements", 0, list_length, NULL) \
    X("list append", "NAME VALUE", "add an element at the end", 0, queue_push, ELEMENT_HELP) \
    X("list insert", "NAME INDEX VALUE", "add an element before the one at INDEX", 0, \
      list_insert, INDEX_HELP) \
    X("list get", "NAME INDEX", "print an element", 0, list_get, INDEX_HELP) \
    X("list set", "NAME INDEX VALUE", "replace an element", 0, list_set, INDEX_HELP) \
    X("list remove", "NAME VALUE", "remove the first element that is VALUE", 0, list_remove, \
      ELEMENT_HELP) \
    X("list remove-at", "NAME INDEX", "remove the element at INDEX", 0, list_remove_at, \
      INDEX_HELP) \
    X("list range", "NAME [FIRST] [LAST]", "print the elements, or those from FIRST to LAST", \
      WITH(ZERO), list_range, INDEX_HELP) \
    X("list length", "NAME", "print the number of elements", 0, list_length, NULL) \
    X("set add", "NAME VALUE", "add a member", 0, set_add, ELEMENT_HELP) \
    X("set remove", "NAME VALUE", "remove a member", 0, set_remove, ELEMENT_HELP) \
    X("set contains", "NAME VALUE", "exit 0 if VALUE is a member, and otherwise 1", 0, \
      set_contains, ELEMENT_HELP) \
    X("set size", "NAME", "print the number of members", 0, set_size, NULL) \
    X("set members", "NAME", "print the members", WITH(ZERO), set_members, NULL) \
    X("map put", "NAME KEY VALUE", "write an entry", 0, map_put, ELEMENT_HELP) \
    X("map put-if-absent", "NAME KEY VALUE", "write an entry, or exit 75 if there is one", 0, \
      map_put_if_absent, ELEMENT_HELP) \
    X("map get", "NAME KEY", "print an entry's value", 0, map_get, ELEMENT_HELP) \
    X("map remove", "NAME KEY", "remove an entry", 0, map_remove, ELEMENT_HELP) \
    X("map size", "NAME", "print the number of entries", 0, map_size, NULL) \
    X("map entries", "NAME", "print each key, a tab and its value", WITH(ZERO), map_entries, NULL) \
    X("counter add", "NAME [DELTA]", "add DELTA, or 1, and print the sum", 0, counter_add, \
      COUNTER_HELP) \
    X("counter get", "NAME", "print a counter", 0, counter_get, COUNTER_HELP) \
    X("counter set", "NAME NUMBER", "set a counter", 0, counter_set, COUNTER_HELP) \
    X("counter compare-and-set", "NAME EXPECTED NUMBER", \
      "set a counter, or exit 75 if it is not EXPECTED", 0, counter_compare_and_set, COUNTER_HELP)
/* clang-format on */

#define COLLECTION_ROW(name, operands, summary, options, run, details)                             \
    {name, operands, summary, (options) | WITH(JSON), run##_command, details},

int queue_push_command(const struct args *args, hf_client *client);
int queue_pop_command(const struct args *args, hf_client *client);
int queue_peek_command(const struct args *args, hf_client *client);

int list_insert_command(const struct args *args, hf_client *client);
int list_get_command(const struct args *args, hf_client *client);
int list_set_command(const struct args *args, hf_client *client);
int list_remove_command(const struct args *args, hf_client *client);
int list_remove_at_command(const struct args *args, hf_client *client);
int list_range_command(const struct args *args, hf_client *client);
int list_length_command(const struct args *args, hf_client *client);

int set_add_command(const struct args *args, hf_client *client);
int set_remove_command(const struct args *args, hf_client *client);
int set_contains_command(const struct args *args, hf_client *client);
int set_size_command(const struct args *args, hf_client *client);
int set_members_command(const struct args *args, hf_client *client);

int map_put_command(const struct args *args, hf_client *client);
int map_put_if_absent_command(const struct args *args, hf_client *client);
int map_get_command(const struct args *args, hf_client *client);
int map_remove_command(const struct args *args, hf_client *client);
int map_size_command(const struct args *args, hf_client *client);
int map_entries_command(const struct args *args, hf_client *client);

int counter_add_command(const struct args *args, hf_client *client);
int counter_get_command(const struct args *args, hf_client *client);
int counter_set_command(const struct args *args, hf_client *client);
int counter_compare_and_set_command(const struct args *args, hf_client *client);

#endif
