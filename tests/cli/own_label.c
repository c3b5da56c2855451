/* Prints the label that the library gives this process's holds. It ignores its arguments. */
#include <holdfast/admin.h>
#include <stdio.h>

static int print_label(const hf_lock_info *lock, void *unused)
{
    (void)unused;
    return puts(lock->claims->label);
}

int main(void)
{
    hf_client *client;
    hf_hold hold;
    if (hf_open(NULL, &client) != HF_OK || hf_lock(client, "n", HF_TRY, NULL, &hold) != HF_OK ||
        hf_inspect(client, "n", print_label, NULL) != HF_OK)
        fprintf(stderr, "%s\n", hf_last_error());
    hf_close(client);
    return 0;
}
