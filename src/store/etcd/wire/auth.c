#include "store/etcd/wire/auth.h"

#include <stdlib.h>
#include <string.h>

#include "store/etcd/wire/errors.h"

enum { TOKEN_MAX = 16384 };

static hf_status check_credentials(const char *user, bool has_password)
{
    if (!user != !has_password) /* a lone user may be a password, so it is not shown */
        return hfi_fail(HF_INVALID, "write credentials as USER:PASSWORD@host; with a client "
                                    "certificate, give neither");
    return HF_OK;
}

hf_status hfi_etcd_auth_open(struct hfi_etcd_auth *auth, struct hfi_store *store,
                             struct hfi_url *url)
{
    auth->store = store;
    pthread_mutex_init(&auth->turn.mutex, NULL);
    struct hfi_login_rules rules = {.check = check_credentials};
    return hfi_login_open(store, url, rules, &auth->login);
}

void hfi_etcd_token_free(struct hfi_etcd_token *token)
{
    if (token->text)
        explicit_bzero(token->text, strlen(token->text));
    free(token->text);
    token->text = NULL;
}

void hfi_etcd_auth_close(struct hfi_etcd_auth *auth)
{
    hfi_etcd_token_free(&auth->token);
    pthread_mutex_destroy(&auth->turn.mutex);
}

struct attempt {
    struct hfi_store *store;
    struct hfi_etcd_channel *channel;
    bool needed; /* the server is known to want a login */
    char *token;
    enum hfi_etcd_error error;
};

static hf_status keep_token(struct attempt *attempt, char *token)
{
    size_t length = strlen(token);
    bool fits = length <= TOKEN_MAX && nghttp2_check_header_value((uint8_t *)token, length);
    attempt->token = fits ? strdup(token) : NULL;
    explicit_bzero(token, length);
    if (!fits)
        return hfi_fail(HF_UNAVAILABLE, "the server's token is malformed");
    return attempt->token ? HF_OK : hfi_no_memory();
}

static hf_status log_in(void *arg, const struct hfi_credentials *credentials,
                        const struct hfi_call *call)
{
    struct attempt *attempt = arg;
    attempt->error = HFI_ETCD_DENIED;
    if (!credentials->user || !credentials->password)
        return attempt->needed ? hfi_fail(HF_DENIED, HFI_ETCD_WANTS_LOGIN) : HF_OK;

    Hfi__AuthenticateRequest message = HFI__AUTHENTICATE_REQUEST__INIT;
    message.name = (char *)credentials->user;
    message.password = (char *)credentials->password;
    struct hfi_etcd_request request = {.message = &message};
    hfi_count_round_trip(attempt->store);
    hfi_etcd_channel_exchange(attempt->channel, &(struct hfi_etcd_request *){&request}, 1, NULL,
                              call);
    attempt->error = request.error;
    if (request.status != HF_OK)
        return request.error == HFI_ETCD_AUTH_IS_OFF ? HF_OK : hfi_etcd_outcome(&request);
    hf_status status = keep_token(attempt, ((Hfi__AuthenticateResponse *)request.reply)->token);
    hfi_etcd_free(request.reply);
    return status;
}

/* With the turn and its mutex. */
static hf_status renew(struct hfi_etcd_auth *auth, struct hfi_etcd_channel *channel,
                       const struct hfi_host *host, enum hfi_etcd_error *error,
                       const struct hfi_call *call)
{
    struct attempt attempt = {auth->store, channel, auth->refused, .error = HFI_ETCD_DENIED};
    pthread_mutex_unlock(&auth->turn.mutex);
    hf_status status = hfi_log_in(auth->login, host, log_in, &attempt, call);
    pthread_mutex_lock(&auth->turn.mutex);
    if (status == HF_OK)
        auth->token = (struct hfi_etcd_token){attempt.token, hfi_now()};
    else
        *error = attempt.error == HFI_ETCD_NO_ERROR ? HFI_ETCD_OTHER : attempt.error;
    /* The server may stop asking, so the call after a failure finds out afresh. */
    auth->refused = false;
    return status;
}

hf_status hfi_etcd_auth_token(struct hfi_etcd_auth *auth, struct hfi_etcd_channel *channel,
                              const struct hfi_host *host, struct hfi_etcd_token *token,
                              enum hfi_etcd_error *error, const struct hfi_call *call)
{
    *token = (struct hfi_etcd_token){0};
    *error = HFI_ETCD_NO_ANSWER;
    hf_status status = HF_OK;
    pthread_mutex_lock(&auth->turn.mutex);
    if (!auth->token.born && (status = hfi_etcd_turn_take(&auth->turn, call)) == HF_OK) {
        if (!auth->token.born)
            status = renew(auth, channel, host, error, call);
        hfi_etcd_turn_give(&auth->turn);
    }
    token->born = auth->token.born;
    if (status == HF_OK && auth->token.text && !(token->text = strdup(auth->token.text)))
        status = hfi_no_memory();
    pthread_mutex_unlock(&auth->turn.mutex);
    return status;
}

void hfi_etcd_auth_expire(struct hfi_etcd_auth *auth, const struct hfi_etcd_token *token)
{
    pthread_mutex_lock(&auth->turn.mutex);
    if (auth->token.born == token->born) {
        hfi_etcd_token_free(&auth->token);
        auth->token.born = 0;
        auth->refused = true;
    }
    pthread_mutex_unlock(&auth->turn.mutex);
}
