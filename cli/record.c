/* holdfast record get, put and delete */
#include <holdfast/record.h>
#include <stdlib.h>

#include "commands.h"
#include "json.h"
#include "report.h"
#include "value.h"

static json_t *json_record(const struct args *args, int64_t version)
{
    return json_pack("{s:s, s:I}", "key", args->operands[0], "version", (json_int_t)version);
}

static int64_t expected_version(const struct args *args)
{
    return number_or(args, OPT_IF_VERSION, HF_VERSION_ANY);
}

int record_get_command(const struct args *args, hf_client *client)
{
    hf_record record;
    int status = report(hf_record_get(client, args->operands[0], args->number[OPT_FENCE], &record));
    if (status == 0 && given(args, OPT_JSON))
        status = print_json(
            json_with_bytes(json_record(args, record.version), "value", record.value, record.size));
    else if (status == 0)
        fwrite(record.value, 1, record.size, stdout);
    free(record.value);
    return status;
}

int record_put_command(const struct args *args, hf_client *client)
{
    const void *value;
    size_t size;
    int64_t version = 0;
    int status = value_of(args->operands[1], &value, &size);
    if (status == 0)
        status = report(hf_record_put(client, args->operands[0], value, size,
                                      expected_version(args), args->number[OPT_FENCE], &version));
    return status == 0 && given(args, OPT_JSON) ? print_json(json_record(args, version)) : status;
}

int record_delete_command(const struct args *args, hf_client *client)
{
    int status = report(hf_record_delete(client, args->operands[0], expected_version(args),
                                         args->number[OPT_FENCE]));
    if (status == 0 && given(args, OPT_JSON))
        return print_json(json_record(args, HF_VERSION_ABSENT));
    return status;
}
