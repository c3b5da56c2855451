#include "store/login.h"

#include <stdlib.h>
#include <string.h>

#include "store/refusals.h"

/* How long after a login has succeeded a request that failed before it may yet report that. */
enum { STRAGGLERS_MS = 2000 };

struct hfi_login {
    struct hfi_store *store;
    const struct hfi_url *url;
    struct hfi_login_rules rules;
    bool by_callback;
    struct hfi_login *next;

    pthread_mutex_t mutex;            /* guards the rest; nothing else is locked under it */
    struct hfi_credentials *named;    /* by the URL, or since by the store file */
    unsigned changes;                 /* of those */
    struct hfi_credentials *accepted; /* NULL until the client has logged in */
    struct hfi_refusals refusals;
    char refusal[HFI_MESSAGE_SIZE]; /* the latest one's message */
};

/* One call of hfi_log_in(). */
struct attempt {
    struct hfi_login *login;
    const struct hfi_host *server;
    hfi_log_in_fn log_in;
    void *arg;
    const struct hfi_call *call;
    unsigned changes; /* the login's, when the present credentials were fetched */
    bool insists;     /* on the present credentials, even during their pause */
    enum { SETTLED, NO_PASSWORD, PAUSED, REFUSED, NEWLY_REFUSED } outcome; /* of the latest step */
};

static hf_status check(const struct hfi_login *login, const struct hfi_credentials *named)
{
    bool has_password = login->by_callback || named->password || named->password_file;
    return login->rules.check ? login->rules.check(named->user, has_password) : HF_OK;
}

hf_status hfi_login_open(struct hfi_store *store, struct hfi_url *url, struct hfi_login_rules rules,
                         struct hfi_login **login)
{
    struct hfi_login *made = *login = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->store = store;
    made->url = url;
    made->rules = rules;
    made->by_callback = store->password && !rules.sentinel;
    made->next = store->logins;
    store->logins = made;
    pthread_mutex_init(&made->mutex, NULL);
    hf_status status = hfi_credentials_of_url(url, rules.sentinel, store->file, &made->named);
    return status == HF_OK ? check(made, made->named) : status;
}

void hfi_logins_free(struct hfi_store *store)
{
    for (struct hfi_login *login; (login = store->logins);) {
        store->logins = login->next;
        hfi_credentials_free(login->named);
        hfi_credentials_free(login->accepted);
        pthread_mutex_destroy(&login->mutex);
        explicit_bzero(login, sizeof *login);
        free(login);
    }
}

bool hfi_login_is_rotating(const struct hfi_store *store)
{
    hfi_time until = store->rotating_until;
    return until && hfi_now() < until;
}

/* Whether the client has logged in before, and has somewhere to look for another password. Call
 * with the mutex. */
static bool waits_out_refusals(const struct hfi_login *login)
{
    const struct hfi_credentials *named = login->named;
    return login->accepted &&
           (login->store->file || login->by_callback || named->password_file ||
            ((login->rules.driver_looks || login->rules.default_file) && !named->password));
}

static void note_refusal(struct hfi_login *login)
{
    pthread_mutex_lock(&login->mutex);
    if (waits_out_refusals(login))
        login->store->rotating_until = HFI_NEVER;
    pthread_mutex_unlock(&login->mutex);
}

void hfi_login_accepted(struct hfi_login *login, const struct hfi_credentials *credentials)
{
    pthread_mutex_lock(&login->mutex);
    struct hfi_credentials *copy = NULL;
    if (!login->accepted || !hfi_credentials_equal(login->accepted, credentials))
        copy = hfi_credentials_copy(credentials);
    if (copy) {
        hfi_credentials_free(login->accepted);
        login->accepted = copy;
    }
    if (login->store->rotating_until == HFI_NEVER)
        login->store->rotating_until = hfi_after(hfi_now(), STRAGGLERS_MS);
    pthread_mutex_unlock(&login->mutex);
}

static hf_status check_new_user(const struct hfi_login *login, const char *user)
{
    const char *first = login->url->user;
    if (login->rules.user_names_data && strcmp(user ? user : "", first ? first : "") != 0)
        return hfi_fail(HF_INVALID, "it has another user, and so another database");
    return HF_OK;
}

/* Takes the store file's credentials. A failure is only logged, and leaves the thread's message. */
static void reread(struct hfi_login *login)
{
    struct hfi_store *store = login->store;
    if (!store->file)
        return;
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    struct hfi_credentials *fresh = NULL;
    hf_status status =
        hfi_credentials_of_store_file(store->file, login->url, login->rules.sentinel, &fresh);
    if (status == HF_OK && (status = check(login, fresh)) == HF_OK)
        status = check_new_user(login, fresh->user);

    pthread_mutex_lock(&login->mutex);
    bool changed = status == HF_OK && !hfi_credentials_equal(login->named, fresh);
    struct hfi_credentials *unused = changed ? login->named : fresh;
    if (changed) {
        login->named = fresh;
        login->changes++;
    }
    pthread_mutex_unlock(&login->mutex);
    hfi_credentials_free(unused);

    if (changed)
        hfi_log(store, HF_LOG_INFO, "%s has new credentials", store->file);
    else if (status != HF_OK)
        hfi_log(store, HF_LOG_WARNING, "the store file's credentials are not taken: %s",
                hf_last_error());
    hfi_set_error("%s", message);
}

static hf_status fetch_present(struct attempt *attempt, struct hfi_credentials **credentials)
{
    struct hfi_login *login = attempt->login;
    pthread_mutex_lock(&login->mutex);
    struct hfi_credentials *named = *credentials = hfi_credentials_copy(login->named);
    attempt->changes = login->changes;
    pthread_mutex_unlock(&login->mutex);
    if (!named)
        return hfi_no_memory();
    if (!named->password && !named->password_file)
        named->password_file = login->rules.default_file;
    if (!login->by_callback && !named->password_file)
        return HF_OK;

    *credentials = NULL;
    hf_login request = {attempt->server->name, attempt->server->port, named->user,
                        hfi_max(attempt->call->deadline - hfi_now(), 0) / HFI_MS};
    hf_status status = login->by_callback
                           ? hfi_credentials_of_callback(login->store, &request, credentials)
                           : hfi_credentials_of_password_file(named, credentials);
    hfi_credentials_free(named);
    return status;
}

/* The caller has failed to get the present ones. Leaves *credentials NULL if there are no others.
 */
static void fetch_accepted(struct hfi_login *login, struct hfi_credentials **credentials)
{
    pthread_mutex_lock(&login->mutex);
    *credentials = login->accepted ? hfi_credentials_copy(login->accepted) : NULL;
    pthread_mutex_unlock(&login->mutex);
}

static void log_stand_in(const struct hfi_login *login)
{
    hfi_log(login->store, HF_LOG_WARNING, "%s; trying the last password", hf_last_error());
}

hf_status hfi_login_fetch(struct hfi_login *login, const struct hfi_host *server, bool refused,
                          struct hfi_credentials **credentials, const struct hfi_call *call)
{
    if (refused) {
        note_refusal(login);
        reread(login);
    }
    struct attempt attempt = {.login = login, .server = server, .call = call};
    hf_status status = fetch_present(&attempt, credentials);
    if (status == HF_OK)
        return HF_OK;
    fetch_accepted(login, credentials);
    if (!*credentials)
        return status;
    log_stand_in(login);
    return HF_OK;
}

/* HF_OK if the server may be asked now, and otherwise the refusal that it gave before. */
static hf_status take_turn(struct attempt *attempt, uint64_t key)
{
    struct hfi_login *login = attempt->login;
    pthread_mutex_lock(&login->mutex);
    bool paused = !hfi_refusals_admit(&login->refusals, key, hfi_now()) && !attempt->insists;
    hf_status status = paused ? hfi_fail(HF_DENIED, "%s", login->refusal) : HF_OK;
    pthread_mutex_unlock(&login->mutex);
    if (paused)
        attempt->outcome = PAUSED;
    return status;
}

/* Returns whether this is the first of a row of refusals. */
static bool end_turn(struct hfi_login *login, uint64_t key, hf_status status)
{
    bool first = false;
    pthread_mutex_lock(&login->mutex);
    if (status == HF_DENIED && waits_out_refusals(login)) {
        first = hfi_refusals_add(&login->refusals, key, login->store->lease_ms, hfi_now());
        hfi_save_error(login->refusal);
    } else {
        hfi_refusals_end_turn(&login->refusals, key, status == HF_OK);
    }
    pthread_mutex_unlock(&login->mutex);
    return first;
}

static uint64_t key_of(const struct attempt *attempt, const struct hfi_credentials *credentials)
{
    return hfi_refusals_key(attempt->server, credentials ? credentials->user : NULL,
                            credentials ? credentials->password : "\n");
}

static hf_status offer(struct attempt *attempt, const struct hfi_credentials *credentials)
{
    uint64_t key = key_of(attempt, credentials);
    hf_status status = take_turn(attempt, key);
    if (status != HF_OK)
        return status;
    status = attempt->log_in(attempt->arg, credentials, attempt->call);
    bool first = end_turn(attempt->login, key, status);
    attempt->outcome = status != HF_DENIED ? SETTLED : first ? NEWLY_REFUSED : REFUSED;
    if (status == HF_OK)
        hfi_login_accepted(attempt->login, credentials);
    return status;
}

/* The callback has a pause of its own, since each token that it gives may be new. */
static hf_status offer_present(struct attempt *attempt)
{
    struct hfi_login *login = attempt->login;
    uint64_t callback = key_of(attempt, NULL);
    hf_status status = login->by_callback ? take_turn(attempt, callback) : HF_OK;
    if (status != HF_OK)
        return status;
    struct hfi_credentials *credentials;
    attempt->outcome = NO_PASSWORD;
    status = fetch_present(attempt, &credentials);
    if (status == HF_OK)
        status = offer(attempt, credentials);
    if (login->by_callback)
        end_turn(login, callback, status);
    hfi_credentials_free(credentials);
    return status;
}

static bool has_changed(const struct attempt *attempt)
{
    pthread_mutex_lock(&attempt->login->mutex);
    bool changed = attempt->login->changes != attempt->changes;
    pthread_mutex_unlock(&attempt->login->mutex);
    return changed;
}

/* `status` is the failure of the present credentials. If these are the same, they have just begun a
 * pause. */
static hf_status offer_accepted(struct attempt *attempt, hf_status status)
{
    struct hfi_credentials *credentials;
    fetch_accepted(attempt->login, &credentials);
    if (!credentials)
        return status;
    if (attempt->outcome == NO_PASSWORD)
        log_stand_in(attempt->login);
    bool present_paused = attempt->outcome == PAUSED;
    status = offer(attempt, credentials);
    hfi_credentials_free(credentials);
    /* The server has changed, probably to the password that it refused before. */
    attempt->insists = present_paused && attempt->outcome == NEWLY_REFUSED;
    return attempt->insists ? offer_present(attempt) : status;
}

/* If not, the last accepted password is the one that has just been refused. */
static bool has_other_source(struct hfi_login *login)
{
    pthread_mutex_lock(&login->mutex);
    bool has = waits_out_refusals(login);
    pthread_mutex_unlock(&login->mutex);
    return has;
}

hf_status hfi_log_in(struct hfi_login *login, const struct hfi_host *server, hfi_log_in_fn log_in,
                     void *arg, const struct hfi_call *call)
{
    struct attempt attempt = {login, server, log_in, arg, .call = call};
    hf_status status = offer_present(&attempt);
    if (attempt.outcome != SETTLED) {
        reread(login);
        if (has_changed(&attempt))
            status = offer_present(&attempt);
    }
    if (attempt.outcome != SETTLED && has_other_source(login))
        status = offer_accepted(&attempt, status);
    if (status == HF_DENIED)
        note_refusal(login);
    return status;
}
