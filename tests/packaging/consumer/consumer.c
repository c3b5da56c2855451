/* A user's program: takes a lock on the configured store. It is C and C++ alike. */
#include <holdfast.h>
#include <stdio.h>

int main(void)
{
    hf_client *client;
    hf_hold hold;
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    hf_status status = hf_open(NULL, &client);
    if (status == HF_OK)
        status = hf_lock(client, "consumer", HF_TRY, &options, &hold);
    if (status == HF_OK) {
        printf("token %lld\n", (long long)hf_token(hold));
        status = hf_unlock(hold);
    }
    if (status != HF_OK)
        fprintf(stderr, "%s\n", hf_last_error());
    hf_close(client);
    return status != HF_OK;
}
