/* host PLUGIN URL: on a thread, loads the plugin, locks through it and unloads it. That thread then
 * ends, and so does any name lookup that the plugin gave up on. */
#include <dirent.h>
#include <dlfcn.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool unloaded;

/* Stands in for a name server that is silent until the plugin has been unloaded. */
int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    (void)host, (void)service, (void)found;
    while (!(hints->ai_flags & AI_NUMERICHOST) && !unloaded)
        usleep(1000);
    return EAI_NONAME;
}

static int count_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; tasks && (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    if (!tasks || closedir(tasks) != 0)
        abort();
    return count;
}

static void *use_plugin(void *arg)
{
    char **argv = arg;
    void *plugin = dlopen(argv[1], RTLD_NOW);
    if (!plugin) {
        puts(dlerror());
        return NULL;
    }
    const char *(*lock_once)(const char *) = dlsym(plugin, "lock_once");
    puts(lock_once(argv[2]));
    dlclose(plugin);
    unloaded = true;
    /* The lookup's thread goes first, so that each kind of thread is tested by itself. */
    while (count_threads() > 2)
        usleep(1000);
    puts("the lookups have ended");
    fflush(stdout);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    alarm(60);
    if (argc != 3 || pthread_create(&thread, NULL, use_plugin, argv) != 0)
        return 2;
    return pthread_join(thread, NULL);
}
