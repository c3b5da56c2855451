/* holdfast counter */
#include "collections/commands.h"
#include "collections/output.h"

static int number_of(const char *what, const char *operand, int64_t *number)
{
    return args_integer(what, operand, INT64_MIN, INT64_MAX, number);
}

int counter_add_command(const struct args *args, hf_client *client)
{
    int64_t delta = 1;
    int status = args->operands[1] ? number_of("DELTA", args->operands[1], &delta) : 0;
    if (status != 0)
        return status;
    int64_t sum = 0;
    hf_status result = hf_counter_add(client, args->operands[0], delta, &sum);
    return print_number(args, result, "value", sum);
}

int counter_get_command(const struct args *args, hf_client *client)
{
    int64_t value;
    hf_status result = hf_counter_get(client, args->operands[0], &value);
    return print_number(args, result, "value", value);
}

int counter_set_command(const struct args *args, hf_client *client)
{
    int64_t value;
    int status = number_of("NUMBER", args->operands[1], &value);
    return status ? status : print_done(args, hf_counter_set(client, args->operands[0], value));
}

int counter_compare_and_set_command(const struct args *args, hf_client *client)
{
    int64_t expected;
    int64_t value;
    int status = number_of("EXPECTED", args->operands[1], &expected);
    if (status == 0)
        status = number_of("NUMBER", args->operands[2], &value);
    if (status != 0)
        return status;
    return print_done(args,
                      hf_counter_compare_and_set(client, args->operands[0], expected, value, NULL));
}
