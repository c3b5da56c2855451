/* row_forker URL TABLE WHAT: adds 1 to `stock` in the row with id 1, and prints the result. While
 * it has the row locked, it does WHAT:
 *
 *   nothing
 *   die      forks a child that closes the client and lives until stdin ends, and is then killed
 *   return   forks a child that returns from the callback too, having added 100, and waits for it
 */
#include <holdfast/row.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAIT_MS = 10000 };

static hf_client *client;
static pid_t parent;

static void die_and_leave_a_child(void)
{
    if (fork() != 0)
        raise(SIGKILL);
    hf_close(client);
    getchar();
    _exit(0);
}

static hf_status add(hf_row *row, void *what)
{
    int64_t stock;
    hf_status status = hf_row_get_integer(row, "stock", &stock);
    if (status != HF_OK)
        return status;
    if (getpid() != parent)
        _exit(1); /* the child has started the update again, on its parent's client */
    if (strcmp(what, "die") == 0)
        die_and_leave_a_child();
    if (strcmp(what, "return") == 0) {
        pid_t child = fork();
        if (child == 0)
            return hf_row_set(row, hf_column_integer("stock", stock + 100));
        int ending;
        if (waitpid(child, &ending, 0) != child || ending != 0)
            printf("the child ended with %#x\n", ending);
    }
    return hf_row_set(row, hf_column_integer("stock", stock + 1));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    parent = getpid();
    hf_column key = hf_column_integer("id", 1);
    hf_status status = hf_open(argv[1], &client);
    if (status == HF_OK)
        status = hf_row_update(client, argv[2], &key, 1, WAIT_MS, NULL, add, argv[3]);
    if (getpid() != parent)
        _exit(status == HF_INVALID && strstr(hf_last_error(), "fork") ? 0 : 2);
    puts(status == HF_OK ? "updated" : hf_last_error());
    hf_close(client);
    return 0;
}
