/* poppers URL QUEUE THREADS: each thread of one client waits for one element, and prints it. */
#include <err.h>
#include <holdfast/collection.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS_MAX = 64 };

static hf_client *client;

static void *pop(void *queue)
{
    hf_element element;
    if (hf_queue_pop(client, queue, HF_FRONT, HF_FOREVER, NULL, &element) != HF_OK)
        errx(1, "%s", hf_last_error());
    printf("%s", (char *)element.data);
    free(element.data);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
    if (count < 1 || count > THREADS_MAX)
        errx(64, "usage: poppers URL QUEUE THREADS");
    if (hf_open(argv[1], &client) != HF_OK)
        errx(1, "%s", hf_last_error());
    pthread_t threads[THREADS_MAX];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, pop, argv[2]) != 0)
            errx(1, "cannot start a thread");
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    hf_close(client);
    return 0;
}
