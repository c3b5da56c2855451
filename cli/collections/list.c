/* holdfast list */
#include <stdlib.h>

#include "collections/commands.h"
#include "collections/output.h"
#include "value.h"

/* Leaves *index alone if the operand was left out. */
static int index_of(const char *operand, int64_t *index)
{
    return operand ? args_integer("an index", operand, INT64_MIN, INT64_MAX, index) : 0;
}

static int write_at(const struct args *args, hf_client *client,
                    hf_status (*write)(hf_client *, const char *, int64_t, const void *, size_t))
{
    int64_t index = 0;
    const void *value;
    size_t size;
    int status = index_of(args->operands[1], &index);
    if (status == 0)
        status = value_of(args->operands[2], &value, &size);
    return status ? status : print_done(args, write(client, args->operands[0], index, value, size));
}

int list_insert_command(const struct args *args, hf_client *client)
{
    return write_at(args, client, hf_list_insert);
}

int list_set_command(const struct args *args, hf_client *client)
{
    return write_at(args, client, hf_list_set);
}

int list_get_command(const struct args *args, hf_client *client)
{
    int64_t index = 0;
    int status = index_of(args->operands[1], &index);
    if (status != 0)
        return status;
    hf_element element;
    status = print_element(args, hf_list_get(client, args->operands[0], index, &element), &element);
    free(element.data);
    return status;
}

int list_remove_command(const struct args *args, hf_client *client)
{
    const void *value;
    size_t size;
    int status = value_of(args->operands[1], &value, &size);
    return status ? status
                  : print_done(args, hf_list_remove(client, args->operands[0], value, size));
}

int list_remove_at_command(const struct args *args, hf_client *client)
{
    int64_t index = 0;
    int status = index_of(args->operands[1], &index);
    return status ? status : print_done(args, hf_list_remove_at(client, args->operands[0], index));
}

int list_range_command(const struct args *args, hf_client *client)
{
    int64_t first = 0;
    int64_t last = -1;
    int status = index_of(args->operands[1], &first);
    if (status == 0)
        status = index_of(args->operands[2], &last);
    if (status != 0)
        return status;
    struct printer printer = {.args = args};
    return print_end(&printer, hf_list_range(client, args->operands[0], first, last,
                                             print_each_element, &printer));
}

int list_length_command(const struct args *args, hf_client *client)
{
    int64_t length;
    hf_status result = hf_list_length(client, args->operands[0], &length);
    return print_number(args, result, "length", length);
}
