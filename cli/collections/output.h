/* What the subcommands for collections print. Each function takes the result of the library call
 * that has just returned, reports a failure, and returns the exit status. */
#ifndef HOLDFAST_CLI_COLLECTIONS_OUTPUT_H
#define HOLDFAST_CLI_COLLECTIONS_OUTPUT_H

#include <holdfast/collection.h>

#include "args.h"

/* Nothing, or with --json the name. */
int print_done(const struct args *args, hf_status result);

/* Nothing, or with --json the name and `key`. */
int print_flag(const struct args *args, hf_status result, const char *key, bool flag);

int print_number(const struct args *args, hf_status result, const char *key, int64_t number);

/* The element's bytes and no more, unless stdout is a terminal. */
int print_element(const struct args *args, hf_status result, const hf_element *element);

/* Elements are printed as they come, so memory does not grow with their number. */
struct printer {
    const struct args *args;
    bool started;
    int status;
};

int print_each_element(const void *data, size_t size, void *printer);
int print_each_entry(const void *key, size_t key_size, const void *value, size_t size,
                     void *printer);
int print_end(const struct printer *printer, hf_status result);

#endif
