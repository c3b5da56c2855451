/* holdfast schema */
#include <holdfast/admin.h>
#include <stdlib.h>

#include "commands.h"
#include "json.h"
#include "report.h"

int schema_command(const struct args *args, hf_client *client)
{
    char *sql = NULL;
    int status = report(hf_schema(client, &sql));
    if (status == 0 && given(args, OPT_JSON))
        status = print_json(json_pack("{s:s}", "sql", sql));
    else if (status == 0)
        fputs(sql, stdout);
    free(sql);
    return status;
}
