#include "app/amend.h"

#include "check/excuse.h"
#include "check/hold.h"

static void check_failure(struct request *request, hf_status status, int64_t began)
{
    if (request->unlock_began != NEVER) /* meanwhile, by its on_lost */
        return;
    if (status == HF_CANCELLED && request->client->shutdown_began != NEVER)
        return;
    if (status == HF_LOST)
        check_loss(request);
    else
        REQUIRE(hindered_since(request->client, request->name, began), "P5",
                "a change to r%u says \"%s\" for no reason", request->id, hf_status_text(status));
}

static void set_label(struct request *request)
{
    int64_t began = stamp();
    hf_status status = hf_set_label(request->hold, "new");
    TRACE("r%u: hf_set_label: %s", request->id, hf_status_text(status));
    if (status == HF_OK)
        count(COUNT_LABELS);
    else
        check_failure(request, status, began);
}

static void downgrade(struct request *request)
{
    request->name->has_downgrade = true;
    int64_t began = stamp();
    hf_status status = hf_downgrade(request->hold, request->name->limit);
    TRACE("r%u: hf_downgrade: %s", request->id, hf_status_text(status));
    if (status == HF_OK) {
        count(COUNT_DOWNGRADES);
        REQUIRE(request->row->shared_from != NEVER, "P6",
                "r%u is downgraded, and keeps readers out", request->id);
    } else if (status == HF_INVALID) {
        count(COUNT_DOWNGRADES_REFUSED);
    } else {
        check_failure(request, status, began);
    }
}

void amend_hold(struct request *request)
{
    if (one_in(3))
        set_label(request);
    else
        downgrade(request);
}
