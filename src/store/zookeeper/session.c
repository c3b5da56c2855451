#include "store/zookeeper/session.h"

#include <utlist.h>

struct zk_sleeper {
    struct zk_sleeper *prev, *next;
    struct hfi_parker parker;
};

void hfi_zk_await_change(struct zk_store *zk, hfi_time until, const struct hfi_call *call)
{
    struct zk_sleeper sleeper = {.parker = hfi_parker_for(call)};
    DL_APPEND(zk->sleepers, &sleeper);
    hfi_park(&sleeper.parker, &zk->mutex, until);
    DL_DELETE(zk->sleepers, &sleeper);
}

void hfi_zk_session_changed(struct zk_store *zk)
{
    for (struct zk_sleeper *sleeper = zk->sleepers; sleeper; sleeper = sleeper->next)
        hfi_unpark(&sleeper->parker);
}
