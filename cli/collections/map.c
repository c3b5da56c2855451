/* holdfast map */
#include <stdlib.h>
#include <string.h>

#include "collections/commands.h"
#include "collections/output.h"
#include "value.h"

static int put_with(const struct args *args, hf_client *client,
                    hf_status (*put)(hf_client *, const char *, const void *, size_t, const void *,
                                     size_t))
{
    const char *key = args->operands[1];
    const void *value;
    size_t size;
    int status = value_of(args->operands[2], &value, &size);
    return status ? status
                  : print_done(args, put(client, args->operands[0], key, strlen(key), value, size));
}

int map_put_command(const struct args *args, hf_client *client)
{
    return put_with(args, client, hf_map_put);
}

int map_put_if_absent_command(const struct args *args, hf_client *client)
{
    return put_with(args, client, hf_map_put_if_absent);
}

int map_get_command(const struct args *args, hf_client *client)
{
    const char *key = args->operands[1];
    hf_element value;
    hf_status result = hf_map_get(client, args->operands[0], key, strlen(key), &value);
    int status = print_element(args, result, &value);
    free(value.data);
    return status;
}

int map_remove_command(const struct args *args, hf_client *client)
{
    const char *key = args->operands[1];
    return print_done(args, hf_map_remove(client, args->operands[0], key, strlen(key)));
}

int map_size_command(const struct args *args, hf_client *client)
{
    int64_t size;
    hf_status result = hf_map_size(client, args->operands[0], &size);
    return print_number(args, result, "size", size);
}

int map_entries_command(const struct args *args, hf_client *client)
{
    struct printer printer = {.args = args};
    return print_end(&printer,
                     hf_map_entries(client, args->operands[0], print_each_entry, &printer));
}
