/* The simulated store as the core sees it: store.h, for the URL sim://store?client=INDEX. */
#include <stdlib.h>
#include <string.h>

#include "check/traffic.h"
#include "store/listener.h"
#include "store/loader.h"
#include "store/network.h"

struct simulated_store {
    struct hfi_store base;
    struct hfi_store_ops ops;
    struct client *client;
};

static struct client *client_of(struct hfi_store *store)
{
    return ((struct simulated_store *)store)->client;
}

static struct claim *claim_of(struct hfi_store *store, const struct hfi_claim *theirs)
{
    struct name *name = name_find(theirs->name);
    struct claim *claim = name->claims;
    while (claim && memcmp(claim->id, theirs->id, sizeof claim->id) != 0)
        claim = claim->previous;
    if (claim)
        return claim;
    REQUIRE(strlen(theirs->id) == HFI_CLAIM_ID_LENGTH &&
                memcmp(theirs->id, store->client_id, HFI_CLIENT_ID_LENGTH) == 0,
            "store.h", "a claim's id does not start with its client's");
    claim = NEW(struct claim);
    *claim = (struct claim){.previous = name->claims,
                            .number = name->claims ? name->claims->number + 1 : 1,
                            .client = client_of(store),
                            .name = name,
                            .mode = theirs->mode,
                            .limit = theirs->limit,
                            .first_sent = run.now};
    memcpy(claim->id, theirs->id, sizeof claim->id);
    return name->claims = claim;
}

static struct operation begin_step(struct hfi_store *store, struct hfi_step *step, bool keeps)
{
    struct claim *claim = claim_of(store, step->claim);
    struct operation operation = {.kind = DO_RELEASE, .name = claim->name, .claim = claim};
    if (step->kind == HFI_STEP_RELEASE) {
        check_release_sent(claim);
        claim->release_sent = true;
        return operation;
    }
    check_claim_sent(claim, &step->ask);
    REQUIRE(!keeps || claim->told_queued, "store.h",
            "keep_waiting() got a claim that never queued");
    claim->in_flight = true;
    claim->lease_ms = step->ask.lease_ms;
    claim->wait_lease_ms = step->ask.wait_lease_ms;
    if (world.session_ms && !step->claim->state)
        step->claim->state = block_new(self->process, 16);
    operation.kind = keeps ? DO_KEEP_WAITING : DO_CLAIM;
    operation.ask = step->ask;
    return operation;
}

/* Copies the store's answer, if there is one. */
static void end_step(struct hfi_step *step, const struct operation *operation)
{
    struct claim *claim = operation->claim;
    REQUIRE(name_find(step->claim->name) == claim->name &&
                memcmp(claim->id, step->claim->id, sizeof claim->id) == 0,
            "memory", "a claim was freed or changed during its request");
    if (operation->kind != DO_RELEASE)
        claim->in_flight = false;
    if (!operation->done)
        return;
    hf_status status = operation->status;
    if (status != HF_OK && status != HF_BUSY)
        hfi_set_error("the store says: %s", hf_status_text(status));
    if (operation->kind == DO_RELEASE || (status != HF_OK && status != HF_BUSY))
        return;
    step->look_again = operation->look_again;
    step->answer.lease_ms = operation->answer.lease_ms;
    step->answer.retry_ms = operation->answer.retry_ms;
    if (status == HF_BUSY && !operation->look_again)
        claim->client->names[claim->name->index].told_busy = run.now;
    if (operation->kind == DO_KEEP_WAITING)
        return;
    step->answer.cut_short = operation->answer.cut_short;
    step->answer.token = operation->answer.token;
    step->answer.tokens = (uint32_t)most(operation->answer.tokens, 1);
    if (world.session_ms) /* the proof of a session may be an earlier heartbeat */
        step->answer.since -= between(0, world.session_ms * MS / 10);
    claim->told_granted |= status == HF_OK;
    claim->told_queued |= status == HF_BUSY && operation->ask.queue;
    if (status == HF_BUSY && one_in(32)) /* a store may do this from any thread */
        hfi_wake(claim->client->store, claim->id, 0);
}

static hf_status send_alone(struct hfi_store *store, struct hfi_step *step,
                            const struct hfi_call *call)
{
    struct operation operation = begin_step(store, step, false);
    hf_status status = network_call(client_of(store), &operation, 1, call, &step->answer.unsent);
    end_step(step, &operation);
    if (!operation.done && !step->answer.unsent && one_in(4))
        hfi_tidy_soon(store);
    return operation.done ? operation.status : status;
}

static hf_status claim_one(struct hfi_store *store, struct hfi_claim *claim,
                           const struct hfi_ask *ask, struct hfi_answer *answer,
                           const struct hfi_call *call)
{
    struct hfi_step step = {.kind = HFI_STEP_CLAIM, .claim = claim, .ask = *ask, .answer = *answer};
    hf_status status = send_alone(store, &step, call);
    *answer = step.answer;
    return status;
}

static hf_status release_one(struct hfi_store *store, const struct hfi_claim *claim,
                             const struct hfi_call *call)
{
    struct hfi_step step = {.kind = HFI_STEP_RELEASE, .claim = (struct hfi_claim *)claim};
    return send_alone(store, &step, call);
}

static hf_status send_together(struct hfi_store *store, struct hfi_step *steps, size_t size,
                               const struct hfi_call *call, bool keeps)
{
    REQUIRE(size >= (keeps ? 1 : 2) && size <= HFI_BATCH_MAX, "store.h", "a batch of %zu", size);
    struct operation operations[HFI_BATCH_MAX];
    for (size_t i = 0; i < size; i++) {
        REQUIRE(steps[i].kind == HFI_STEP_CLAIM ||
                    (!keeps && (i == 0 || steps[i - 1].kind == HFI_STEP_RELEASE)),
                "store.h", "a release is out of place in a batch");
        operations[i] = begin_step(store, &steps[i], keeps);
    }
    bool unsent;
    hf_status status = network_call(client_of(store), operations, size, call, &unsent);
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    for (size_t i = 0; i < size; i++) {
        steps[i].answer.unsent = unsent;
        end_step(&steps[i], &operations[i]);
        if (operations[i].done)
            hfi_step_end(&steps[i], operations[i].status);
    }
    return status == HF_OK ? HF_OK : hfi_fail(status, "%s", message);
}

static hf_status batch(struct hfi_store *store, struct hfi_step *steps, size_t size,
                       const struct hfi_call *call)
{
    count(COUNT_BATCHES);
    return send_together(store, steps, size, call, false);
}

static hf_status keep_waiting(struct hfi_store *store, struct hfi_step *steps, size_t size,
                              const struct hfi_call *call)
{
    count(COUNT_KEEP_WAITING);
    return send_together(store, steps, size, call, true);
}

static hf_status renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t size,
                       const struct hfi_call *call)
{
    REQUIRE(size >= 1 && size <= HFI_BATCH_MAX, "store.h", "%zu renewals in a call", size);
    struct operation operations[HFI_BATCH_MAX];
    for (size_t i = 0; i < size; i++) {
        struct claim *claim = claim_of(store, renewals[i].claim);
        count(COUNT_RENEWALS);
        check_renewal_sent(claim, renewals[i].lease_ms);
        operations[i] = (struct operation){.kind = DO_RENEW,
                                           .name = claim->name,
                                           .claim = claim,
                                           .ask.lease_ms = renewals[i].lease_ms,
                                           .token = renewals[i].claim->token};
    }
    hf_status status = network_call(client_of(store), operations, size, call, &(bool){false});
    for (size_t i = 0; i < size; i++) {
        REQUIRE(claim_of(store, renewals[i].claim) == operations[i].claim, "memory",
                "a claim was changed during its renewal");
        if (operations[i].done)
            renewals[i].result = operations[i].renewal;
        if (operations[i].renewal == HFI_RENEWAL_EXTENDED)
            renewals[i].lease_ms = operations[i].answer.lease_ms;
    }
    return status;
}

static hf_status amend(struct hfi_store *store, const struct hfi_claim *theirs,
                       const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    struct claim *claim = claim_of(store, theirs);
    claim->amend_sent = true;
    struct operation operation = {.kind = DO_AMEND,
                                  .name = claim->name,
                                  .claim = claim,
                                  .token = theirs->token,
                                  .share = amendment->share};
    hf_status status = network_call(client_of(store), &operation, 1, call, &(bool){false});
    REQUIRE(claim_of(store, theirs) == claim, "memory", "a claim was changed during its amendment");
    return operation.done ? operation.status : status;
}

static hf_status revoke_holds(struct hfi_store *store, const char *name, int64_t token, bool now,
                              const struct hfi_call *call)
{
    if (world.session_ms && !now)
        return hfi_fail(HF_UNSUPPORTED, "this store can only break a lock at once");
    struct operation operation = {
        .kind = now ? DO_BREAK_NOW : DO_BREAK, .name = name_find(name), .token = token};
    hf_status status = network_call(client_of(store), &operation, 1, call, &(bool){false});
    return operation.done ? operation.status : status;
}

static hf_status ping(struct hfi_store *store, const struct hfi_call *call)
{
    struct operation operation = {.kind = DO_PING, .name = world.names[0]};
    return network_call(client_of(store), &operation, 1, call, &(bool){false});
}

static unsigned shard_of(struct hfi_store *store, const char *name)
{
    return client_of(store)->reached == NEVER ? 0 : 1 + name_find(name)->shard;
}

static bool tidy(struct hfi_store *store, const struct hfi_call *call)
{
    (void)store, (void)call;
    REQUIRE(!self->mutexes, "store.h", "the core called tidy() with a mutex locked");
    sleep_for(world.latency);
    return one_in(3);
}

static void close_store(struct hfi_store *store)
{
    listener_stop(client_of(store));
}

static hf_status open_store(struct hfi_store *base, struct hfi_url *url)
{
    struct simulated_store *store = (struct simulated_store *)base;
    store->client = world.clients[strtol(hfi_url_take(url, "client"), NULL, 10)];
    store->ops =
        (struct hfi_store_ops){.claims_never_expire = world.session_ms,
                               .claims_end_with_process = world.session_ms,
                               .sets_the_lease = world.session_ms,
                               .batches_at_once = world.batches_at_once,
                               .close = close_store,
                               .tidy = tidy,
                               .ping = ping,
                               .claim = claim_one,
                               .release = release_one,
                               .renew = renew,
                               .amend = amend,
                               .batch = world.has_batch ? batch : NULL,
                               .keep_waiting = world.has_keep_waiting ? keep_waiting : NULL,
                               .shard_of = world.shards > 1 ? shard_of : NULL,
                               .revoke = revoke_holds};
    base->ops = &store->ops;
    store->client->store = base;
    listener_start(store->client);
    return HF_OK;
}

/* In place of src/store/loader.c. */
HFI_API hf_status hfi_load_driver(const char *scheme, const struct hfi_driver **driver)
{
    static const struct hfi_driver simulated = {HF_VERSION, sizeof(struct simulated_store),
                                                open_store};
    (void)scheme;
    *driver = &simulated;
    return HF_OK;
}
