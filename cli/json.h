/* What --json prints: one value on one line. A NULL json_t stands for a failed allocation, which
 * json_pack() passes on and print_json() reports. */
#ifndef HOLDFAST_CLI_JSON_H
#define HOLDFAST_CLI_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Prints and frees `value`, and returns the exit status. */
int print_json(json_t *value);

/* As print_json(), without ending the line. */
int print_json_part(json_t *value);

/* A string for text that a store gave, with '?' in place of what is not UTF-8. */
json_t *json_text(const char *text);

/* The number, or null if it is not known. */
json_t *json_known(bool known, int64_t number);

/* Adds the bytes to `object` as the string `key` if they are UTF-8, and otherwise as `key`_base64.
 * Returns the object, or frees it and returns NULL. */
json_t *json_with_bytes(json_t *object, const char *key, const void *bytes, size_t size);

#endif
