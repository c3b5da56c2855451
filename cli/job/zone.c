#include "job/zone.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "text.h"

#define MAGIC "TZif"

static const char *callers_zone;

/* The C library takes a zone that it cannot find for UTC, and says nothing. */
static bool is_zone_file(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char start[sizeof MAGIC] = "";
    bool is_zone = fgets(start, sizeof start, file) && strcmp(start, MAGIC) == 0;
    fclose(file);
    return is_zone;
}

int zone_enter(const char *zone)
{
    const char *folder = getenv("TZDIR");
    if (!folder || *folder != '/')
        folder = "/usr/share/zoneinfo";
    char value[PATH_MAX];
    if (snprintf(value, sizeof value, ":%s/%s", folder, zone) >= (int)sizeof value ||
        strstr(zone, "..") || !is_zone_file(value + 1))
        return fail(EX_USAGE,
                    "--tz: there is no zone '%s' in %s; give one such as Europe/Berlin, from the "
                    "package tzdata",
                    quotable(zone).text, folder);
    callers_zone = getenv("TZ"); /* setenv() leaves the strings of the first environment alone */
    return setenv("TZ", value, 1) == 0 ? 0 : no_memory();
}

void zone_leave(void)
{
    if (callers_zone)
        setenv("TZ", callers_zone, 1);
    else
        unsetenv("TZ");
}
