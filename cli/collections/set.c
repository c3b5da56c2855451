/* holdfast set */
#include "collections/commands.h"
#include "collections/output.h"
#include "report.h"
#include "value.h"

int set_add_command(const struct args *args, hf_client *client)
{
    const void *value;
    size_t size;
    int status = value_of(args->operands[1], &value, &size);
    if (status != 0)
        return status;
    int added;
    hf_status result = hf_set_add(client, args->operands[0], value, size, &added);
    return print_flag(args, result, "added", added);
}

int set_remove_command(const struct args *args, hf_client *client)
{
    const void *value;
    size_t size;
    int status = value_of(args->operands[1], &value, &size);
    return status ? status
                  : print_done(args, hf_set_remove(client, args->operands[0], value, size));
}

/* "No" is an answer, so it is silent. */
int set_contains_command(const struct args *args, hf_client *client)
{
    const void *value;
    size_t size;
    int status = value_of(args->operands[1], &value, &size);
    if (status != 0)
        return status;
    hf_status result = hf_set_contains(client, args->operands[0], value, size);
    bool absent = result == HF_NOT_FOUND;
    status = print_flag(args, absent ? HF_OK : result, "contains", !absent);
    return status == 0 && absent ? EXIT_NO : status;
}

int set_size_command(const struct args *args, hf_client *client)
{
    int64_t size;
    hf_status result = hf_set_size(client, args->operands[0], &size);
    return print_number(args, result, "size", size);
}

int set_members_command(const struct args *args, hf_client *client)
{
    struct printer printer = {.args = args};
    return print_end(&printer,
                     hf_set_members(client, args->operands[0], print_each_element, &printer));
}
