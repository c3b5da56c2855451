/* A daemon that ignores TERM, and keeps forking and exiting for 20 s at most.
 *
 *   hop PAUSE_US [setsid]
 *
 * Each generation inherits a lock on the file `hopping`, so that is free only once all are dead. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    useconds_t pause_us = argc > 1 ? (useconds_t)strtoul(argv[1], NULL, 10) : 0;
    int fd = open("hopping", O_WRONLY | O_CREAT, 0600);
    signal(SIGTERM, SIG_IGN);
    if (fd < 0 || flock(fd, LOCK_SH) != 0 || write(fd, "\n", 1) != 1)
        return 1;
    for (time_t end = time(NULL) + 20; time(NULL) < end && fork() == 0;) {
        if (argc > 2)
            setsid();
        if (pause_us)
            usleep(pause_us);
    }
    _exit(0);
}
