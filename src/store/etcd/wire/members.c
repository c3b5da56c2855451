#include "store/etcd/wire/members.h"

#include <string.h>

#include "store/tls_settings.h"

enum {
    SILENCE_MS = 500,       /* what a member gets before the next is tried */
    LONE_SILENCE_MS = 2000, /* and before a new connection is, if there is no other */
    ELECTION_POLL_MS = 100
};

static int64_t first_patience_ms(const struct hfi_etcd_members *members)
{
    return members->count > 1 ? SILENCE_MS : LONE_SILENCE_MS;
}

hf_status hfi_etcd_members_open(struct hfi_etcd_members *members, struct hfi_store *store,
                                struct hfi_url *url)
{
    members->store = store;
    pthread_mutex_init(&members->turn.mutex, NULL);
    for (; members->count < url->host_count && *url->hosts[members->count].name; members->count++) {
        const struct hfi_host *host = &url->hosts[members->count];
        members->hosts[members->count] =
            (struct hfi_host){host->name, host->port ? host->port : HFI_ETCD_PORT};
    }
    if (members->count == 0 || members->count < url->host_count)
        return hfi_fail(HF_INVALID, "the URL needs a host, as in etcd://h1:2379,h2:2379");
    members->patience_ms = first_patience_ms(members);
    struct hfi_tls_rules rules = {strcmp(url->scheme, "etcds") == 0, "etcds://", "\2h2"};
    return hfi_tls_client_open(&members->tls, url, rules);
}

void hfi_etcd_members_close(struct hfi_etcd_members *members)
{
    hfi_etcd_channel_release(members->channel);
    hfi_tls_client_close(&members->tls);
    pthread_mutex_destroy(&members->turn.mutex);
}

hf_status hfi_etcd_members_dial(struct hfi_etcd_members *members, size_t index,
                                struct hfi_etcd_channel **channel, const struct hfi_call *call)
{
    bool has_others = members->count > 1;
    struct hfi_etcd_route route = {members->hosts[index], &members->tls, has_others,
                                   has_others ? SILENCE_MS : members->store->timeout_ms};
    return hfi_etcd_channel_open(&route, channel, call);
}

hf_status hfi_etcd_members_differ(const struct hfi_etcd_members *members, size_t one, size_t other)
{
    char first[HFI_ETCD_ADDRESS_SIZE], second[HFI_ETCD_ADDRESS_SIZE];
    hfi_etcd_name_host(first, &members->hosts[one]);
    hfi_etcd_name_host(second, &members->hosts[other]);
    return hfi_fail(
        HF_INVALID,
        "%s and %s belong to different etcd clusters, so each would grant the same lock", first,
        second);
}

/* Connects, and has the member list its cluster, which also shows that it has a leader. A server
 * that wants a login even for that gives no list. */
static hf_status interview(struct hfi_etcd_members *members, size_t index,
                           struct hfi_etcd_channel **channel, struct hfi_etcd_request *request,
                           const struct hfi_call *call)
{
    static const Hfi__MemberListRequest list = HFI__MEMBER_LIST_REQUEST__INIT;
    *request = (struct hfi_etcd_request){.message = &list};
    hf_status status = hfi_etcd_members_dial(members, index, channel, call);
    if (status != HF_OK || members->count == 1)
        return status;
    hfi_count_round_trip(members->store);
    hfi_etcd_channel_exchange(*channel, &request, 1, NULL, call);
    return request->status == HF_DENIED ? HF_OK : hfi_etcd_outcome(request);
}

static hf_status check_cluster(struct hfi_etcd_members *members, size_t index, uint64_t cluster_id)
{
    if (cluster_id != members->cluster_id) {
        /* An endpoint whose id has changed was rebuilt, as from a snapshot. Any other is a
         * stranger.
         */
        for (size_t i = 0; i < members->count && !members->in_cluster[index]; i++)
            if (members->in_cluster[i])
                return hfi_etcd_members_differ(members, i, index);
        memset(members->in_cluster, 0, sizeof members->in_cluster);
        members->cluster_id = cluster_id;
        members->compared = false;
    }
    members->in_cluster[index] = true;
    return HF_OK;
}

static bool is_listed(const Hfi__MemberListResponse *list, const struct hfi_host *host)
{
    char address[HFI_ETCD_ADDRESS_SIZE];
    hfi_etcd_name_host(address, host);
    for (size_t i = 0; i < list->n_members; i++) {
        for (size_t j = 0; j < list->members[i]->n_client_urls; j++) {
            const char *slashes = strstr(list->members[i]->client_urls[j], "//");
            if (slashes && strcmp(slashes + 2, address) == 0)
                return true;
        }
    }
    return false;
}

/* Asks the endpoints that the cluster does not list whether they belong to it. If it lists none of
 * them and has enough members, they are taken for other names of those, and are not asked. */
static hf_status compare_others(struct hfi_etcd_members *members, size_t index,
                                const Hfi__MemberListResponse *list, const struct hfi_call *call)
{
    bool suspect = list->n_members < members->count || is_listed(list, &members->hosts[index]);
    for (size_t i = 0; i < members->count && suspect && !members->compared; i++) {
        if (i == index || is_listed(list, &members->hosts[i]))
            continue;
        struct hfi_call share = hfi_call_share(call, members->count);
        struct hfi_call slice = hfi_call_slice(&share, SILENCE_MS);
        struct hfi_etcd_channel *channel;
        struct hfi_etcd_request request;
        interview(members, i, &channel, &request, &slice);
        hfi_etcd_channel_release(channel);
        bool differs =
            request.reply && hfi_etcd_header_of(request.reply)->cluster_id != members->cluster_id;
        hfi_etcd_free(request.reply);
        if (differs)
            return hfi_etcd_members_differ(members, index, i);
    }
    members->compared = true;
    return HF_OK;
}

/* What a round of the endpoints has met. */
struct round {
    bool slow, leaderless;
    hf_status status; /* of the failure that says most */
    int weight;
    char failure[HFI_MESSAGE_SIZE];
};

static void remember(struct round *round, const struct hfi_etcd_members *members, size_t index,
                     hf_status status, bool leaderless)
{
    round->leaderless |= leaderless;
    int weight = status != HF_UNAVAILABLE ? 3 : leaderless ? 2 : 1;
    if (weight <= round->weight)
        return;
    if (members->count > 1 && status != HF_INVALID) {
        char address[HFI_ETCD_ADDRESS_SIZE];
        hfi_etcd_name_host(address, &members->hosts[index]);
        hfi_set_error("no member can be used; %s: %s", address, hf_last_error());
    }
    round->weight = weight;
    round->status = status;
    hfi_save_error(round->failure);
}

static hf_status try_endpoint(struct hfi_etcd_members *members, size_t index, size_t left,
                              struct round *round, struct hfi_etcd_channel **channel,
                              const struct hfi_call *call)
{
    struct hfi_call share = hfi_call_share(call, left > 1 ? 2 : 1);
    struct hfi_call slice = hfi_call_slice(&share, members->patience_ms);
    struct hfi_etcd_request request;
    hfi_time began = hfi_now();
    hf_status status = interview(members, index, channel, &request, &slice);
    if (status == HF_OK)
        hfi_connected(members->store, began);
    const Hfi__MemberListResponse *list = request.reply;
    if (list)
        status = check_cluster(members, index, list->header->cluster_id);
    if (list && status == HF_OK)
        status = compare_others(members, index, list, call);
    hfi_etcd_free(request.reply);
    if (status == HF_OK)
        return HF_OK;
    hfi_etcd_channel_release(*channel);
    *channel = NULL;
    round->slow |= hfi_now() >= slice.deadline;
    remember(round, members, index, status, request.error == HFI_ETCD_NO_LEADER);
    return status;
}

/* Goes round again while that may help: during an election, or if a member may only be slow. */
static hf_status find_member(struct hfi_etcd_members *members, struct hfi_etcd_channel **channel,
                             size_t *index, const struct hfi_call *call)
{
    struct round round = {0};
    for (unsigned attempt = 0;; attempt++) {
        round.slow = round.leaderless = false;
        for (size_t left = members->count; left > 0; left--) {
            *index = members->next;
            hf_status status = try_endpoint(members, *index, left, &round, channel, call);
            if (status == HF_CANCELLED || status == HF_NO_MEMORY)
                return status;
            members->next = (*index + 1) % members->count;
            if (status == HF_OK) {
                members->patience_ms = first_patience_ms(members);
                return HF_OK;
            }
            if (status == HF_INVALID || hfi_now() >= call->deadline)
                return hfi_fail(round.status, "%s", round.failure);
        }
        if (round.leaderless)
            hfi_reached(members->store);
        else if (round.slow)
            members->patience_ms = hfi_min(2 * members->patience_ms, members->store->timeout_ms);
        bool hopeful = round.status == HF_UNAVAILABLE && (round.slow || round.leaderless);
        hf_status status =
            hopeful ? hfi_back_off(attempt + 4, ELECTION_POLL_MS, call) : HF_UNAVAILABLE;
        if (status != HF_OK)
            return status == HF_CANCELLED ? status : hfi_fail(round.status, "%s", round.failure);
    }
}

/* With the turn's mutex. */
static bool take_current(struct hfi_etcd_members *members, struct hfi_etcd_channel **channel,
                         const struct hfi_host **host)
{
    if (!members->channel || !hfi_etcd_channel_works(members->channel))
        return false;
    *channel = members->channel;
    *host = &members->hosts[members->current];
    hfi_etcd_channel_retain(*channel);
    return true;
}

hf_status hfi_etcd_members_connect(struct hfi_etcd_members *members,
                                   struct hfi_etcd_channel **channel, const struct hfi_host **host,
                                   const struct hfi_call *call)
{
    struct hfi_etcd_turn *turn = &members->turn;
    *channel = NULL;
    pthread_mutex_lock(&turn->mutex);
    hf_status status = HF_OK;
    if (!take_current(members, channel, host) &&
        (status = hfi_etcd_turn_take(turn, call)) == HF_OK && take_current(members, channel, host))
        hfi_etcd_turn_give(turn);
    pthread_mutex_unlock(&turn->mutex);
    if (*channel || status != HF_OK)
        return status;

    size_t index = 0;
    status = find_member(members, channel, &index, call);
    struct hfi_etcd_channel *old = NULL;
    pthread_mutex_lock(&turn->mutex);
    if (status == HF_OK) {
        old = members->channel;
        members->channel = *channel;
        members->current = index;
        *host = &members->hosts[index];
        hfi_etcd_channel_retain(*channel);
    }
    hfi_etcd_turn_give(turn);
    pthread_mutex_unlock(&turn->mutex);
    if (old) {
        hfi_etcd_channel_release(old);
        hfi_log(members->store, HF_LOG_INFO, "connected again, to %s:%d", (*host)->name,
                (*host)->port);
        members->reconnections++;
        hfi_tidy_soon(members->store);
        hfi_reconnected(members->store);
    }
    return status;
}
