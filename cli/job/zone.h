/* The time zone of --tz, which holdfast takes as its own for as long as it needs it. */
#ifndef HOLDFAST_CLI_ZONE_H
#define HOLDFAST_CLI_ZONE_H

/* Sets $TZ, so call it while the process has one thread. Returns 0, or reports an unknown zone and
 * returns the exit status. */
int zone_enter(const char *zone);

/* Gives $TZ back the caller's value, for the programs that holdfast starts later. */
void zone_leave(void);

#endif
