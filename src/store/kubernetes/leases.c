#include "store/kubernetes/leases.h"

/* How things stood when a request left. */
struct departure {
    struct kube_known *known;
    uint64_t changes;
    uint64_t epoch; /* 0 unless the watch was following this Lease */
};

static bool depart(struct kube_store *kube, const struct kube_name *name, struct departure *from)
{
    pthread_mutex_lock(&kube->mutex);
    struct kube_known *known = hfi_kube_know(kube, name);
    if (known) {
        const struct kube_stream *stream = &kube->stream;
        bool covered = stream->live && (!*stream->only || strcmp(stream->only, name->object) == 0);
        *from = (struct departure){known, known->changes, covered ? stream->epoch : 0};
        known->requests++;
    }
    pthread_mutex_unlock(&kube->mutex);
    return known != NULL;
}

/* Other news may have overtaken the reply. An absence has no version, so then it is unknown which
 * of the two is later. */
static void note_reply(const struct departure *from, struct kube_lease *lease)
{
    struct kube_known *known = from->known;
    bool overtaken = known->changes != from->changes;
    if (!overtaken || (lease && lease->version > known->version))
        hfi_kube_learn(known, lease);
    known->epoch = overtaken && !lease && known->view.lease ? 0 : from->epoch;
}

static hf_status read_reply(const struct kube_request *request, const struct kube_name *name,
                            json_t *reply, struct kube_lease **lease)
{
    if (strcmp(request->verb, "delete") == 0)
        return HF_OK;
    hf_status status = hfi_kube_lease_read(reply, lease);
    if (status == HF_OK && strcmp((*lease)->object, name->object) != 0)
        return hfi_fail(HF_UNAVAILABLE, "the reply is about another Lease");
    return status;
}

static hf_status ask(struct kube_store *kube, const struct kube_name *name,
                     struct kube_request *request, struct kube_view *view,
                     const struct hfi_call *call)
{
    struct departure from;
    if (!depart(kube, name, &from))
        return hfi_no_memory();
    json_t *reply;
    struct kube_lease *lease = NULL;
    hf_status status = hfi_kube_ask(kube, request, &reply, call);
    if (status == HF_OK)
        status = read_reply(request, name, reply, &lease);
    else if (status == HF_NOT_FOUND)
        status = request->body ? HF_CONFLICT : HF_OK;
    else if (status == HF_LOST)
        status = HF_UNAVAILABLE;
    json_decref(reply);

    pthread_mutex_lock(&kube->mutex);
    if (status == HF_OK) {
        note_reply(&from, lease);
        hfi_kube_view_clear(view);
        *view = hfi_kube_view_of(from.known, lease);
    } else {
        from.known->epoch = 0;
    }
    from.known->requests--;
    hfi_kube_tidy_known(kube, from.known);
    pthread_mutex_unlock(&kube->mutex);
    hfi_kube_lease_unref(lease);
    return status;
}

hf_status hfi_kube_get(struct kube_store *kube, const struct kube_name *name,
                       struct kube_view *view, const struct hfi_call *call)
{
    struct kube_request request;
    hfi_kube_address_request(kube, &request, "get", name->object);
    hf_status status = ask(kube, name, &request, view, call);
    return status == HF_CONFLICT ? HF_UNAVAILABLE : status;
}

bool hfi_kube_recall(struct kube_store *kube, const struct kube_name *name, struct kube_view *view)
{
    hfi_kube_view_clear(view);
    pthread_mutex_lock(&kube->mutex);
    const struct kube_known *known = hfi_kube_find(kube, name->object);
    if (known)
        *view = hfi_kube_view_of(known, known->view.lease);
    pthread_mutex_unlock(&kube->mutex);
    return view->lease != NULL;
}

static hf_status send_json(struct kube_store *kube, const struct kube_name *name,
                           struct kube_request *request, json_t *json, struct kube_view *view,
                           const struct hfi_call *call)
{
    if (!json)
        return hfi_no_memory();
    request->body = json;
    hf_status status = ask(kube, name, request, view, call);
    json_decref(json);
    return status;
}

hf_status hfi_kube_create(struct kube_store *kube, const struct kube_name *name, json_t *json,
                          struct kube_view *view, const struct hfi_call *call)
{
    struct kube_request request;
    hfi_kube_address_request(kube, &request, "create", NULL);
    return send_json(kube, name, &request, json, view, call);
}

/* The uid in `json` keeps the server from making a deleted Lease anew, as it otherwise would. */
hf_status hfi_kube_update(struct kube_store *kube, const struct kube_name *name, json_t *json,
                          const char *manager, struct kube_view *view, const struct hfi_call *call)
{
    struct kube_request request;
    hfi_kube_address_request(kube, &request, "update", name->object);
    hfi_kube_add_query(&request, "fieldManager=%s", manager);
    return send_json(kube, name, &request, json, view, call);
}

hf_status hfi_kube_delete(struct kube_store *kube, const struct kube_name *name,
                          struct kube_view *view, const struct hfi_call *call)
{
    struct kube_request request;
    hfi_kube_address_request(kube, &request, "delete", name->object);
    const json_t *metadata = json_object_get(view->lease->json, "metadata");
    json_t *options = json_pack("{s{ssss}}", "preconditions", "uid", view->lease->uid,
                                "resourceVersion", hfi_kube_text(metadata, "resourceVersion"));
    return send_json(kube, name, &request, options, view, call);
}
