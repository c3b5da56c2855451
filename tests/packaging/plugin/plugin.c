/* A user's plugin, which has closed its client by the time that it is unloaded. */
#include <holdfast.h>

const char *lock_once(const char *url);

const char *lock_once(const char *url)
{
    hf_client *client;
    hf_hold hold;
    hf_status status = hf_open(url, &client);
    if (status == HF_OK)
        status = hf_lock(client, "plugin", HF_TRY, NULL, &hold);
    if (status == HF_OK)
        status = hf_unlock(hold);
    hf_close(client);
    return status == HF_OK ? "locked" : hf_last_error();
}
