/* balance [URL]: several processes pay into one account, first without a lock and then with one. */
#include <holdfast.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSES = 8, DEPOSITS = 25 };

/* Reads, thinks and writes, so two at once lose one of the deposits. */
static bool deposit(int account)
{
    int balance;
    if (pread(account, &balance, sizeof balance, 0) != sizeof balance)
        return false;
    usleep(1000);
    balance++;
    return pwrite(account, &balance, sizeof balance, 0) == sizeof balance;
}

static bool deposit_unlocked(int account)
{
    bool ok = true;
    for (int i = 0; i < DEPOSITS && ok; i++)
        ok = deposit(account);
    return ok;
}

static bool deposit_locked(int account, const char *url)
{
    hf_client *client;
    hf_status status = hf_open(url, &client);
    bool ok = true;
    for (int i = 0; i < DEPOSITS && ok && status == HF_OK; i++) {
        hf_hold hold;
        status = hf_lock(client, "demo/balance", 60000, NULL, &hold);
        if (status == HF_OK) {
            ok = deposit(account);
            status = hf_unlock(hold);
        }
    }
    if (status != HF_OK)
        fprintf(stderr, "balance: %s\n", hf_last_error());
    hf_close(client);
    return ok && status == HF_OK;
}

static bool children_succeed(void)
{
    bool ok = true;
    for (int status; wait(&status) > 0;)
        ok &= status == 0;
    return ok;
}

/* The final balance, or -1. */
static int run(bool locked, const char *url)
{
    FILE *file = tmpfile();
    if (!file) {
        perror("balance: cannot make the account's file");
        return -1;
    }
    int account = fileno(file);
    int balance = 0;
    bool ok = write(account, &balance, sizeof balance) == sizeof balance;
    for (int i = 0; i < PROCESSES && ok; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!(locked ? deposit_locked(account, url) : deposit_unlocked(account)));
        ok = child > 0;
    }
    ok = children_succeed() && ok && pread(account, &balance, sizeof balance, 0) == sizeof balance;
    fclose(file);
    if (!ok)
        return -1;
    printf("%-17s balance %3d, %3d deposits lost\n",
           locked ? "With the lock:" : "Without the lock:", balance,
           PROCESSES * DEPOSITS - balance);
    return balance;
}

/* One message for a store that cannot be used, rather than one from each process. */
static bool announce(const char *url)
{
    hf_client *client;
    hf_client_info info = HF_CLIENT_INFO_INIT;
    bool ok = hf_open(url, &client) == HF_OK && hf_ping(client) == HF_OK &&
              hf_info(client, &info) == HF_OK;
    if (ok)
        printf("%d processes each deposit 1, %d times. The lock is on %s\n", PROCESSES, DEPOSITS,
               info.store);
    else
        fprintf(stderr, "balance: %s\n", hf_last_error());
    hf_close(client);
    return ok;
}

int main(int argc, char **argv)
{
    const char *url = argc > 1 ? argv[1] : NULL;
    setlinebuf(stdout);
    return !(announce(url) && run(false, url) >= 0 && run(true, url) == PROCESSES * DEPOSITS);
}
