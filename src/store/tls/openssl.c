#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/fork_gate.h"
#include "base/url.h"
#include "net/tls.h"

struct hfi_tls_context {
    SSL_CTX *ssl;
    BIO_METHOD *transport;
    const char *servername;
};

struct hfi_tls_session {
    SSL *ssl;
    int fd;
    bool ended;     /* the server has closed its side */
    int send_error; /* an errno */
};

/* The transport is ours because OpenSSL's own raises SIGPIPE. A failed send is not reported until
 * a read has had its turn, since the server may have said why it hung up. */
static int send_bytes(BIO *bio, const char *bytes, int size)
{
    struct hfi_tls_session *session = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t sent = send(session->fd, bytes, (size_t)size, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        session->send_error = errno;
        shutdown(session->fd, SHUT_RDWR);
        return size;
    }
    if (sent < 0)
        BIO_set_retry_write(bio);
    return (int)sent;
}

static int receive_bytes(BIO *bio, char *bytes, int size)
{
    struct hfi_tls_session *session = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t got = recv(session->fd, bytes, (size_t)size, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        BIO_set_retry_read(bio);
    session->ended |= got == 0;
    return (int)got;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* Empties the thread's queue of errors, which the program may use too. */
static const char *take_reason(void)
{
    unsigned long error = ERR_peek_error();
    const char *reason = ERR_GET_LIB(error) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(error))
                                                           : ERR_reason_error_string(error);
    ERR_clear_error();
    return reason ? reason : "unknown error";
}

/* Without this, OpenSSL would ask for a key's passphrase on the terminal. */
static int no_passphrase(char *buffer, int size, int writing, void *asked)
{
    (void)writing;
    memset(buffer, 0, (size_t)size);
    if (asked)
        *(bool *)asked = true;
    return -1;
}

/* Reading the system's authorities takes tens of milliseconds, so a process does it once. */
static bool trust_system(SSL_CTX *ssl)
{
    static X509_STORE *_Atomic shared;
    if (!shared) {
        X509_STORE *made = X509_STORE_new();
        if (!made || !X509_STORE_set_default_paths(made) ||
            !atomic_compare_exchange_strong(&shared, &(X509_STORE *){NULL}, made))
            X509_STORE_free(made);
    }
    return shared && SSL_CTX_set1_verify_cert_store(ssl, shared);
}

static hf_status load_files(SSL_CTX *ssl, const struct hfi_tls_options *options)
{
    if (options->cacert && !SSL_CTX_load_verify_locations(ssl, options->cacert, NULL))
        return hfi_fail(HF_INVALID, "cannot load cacert=%s: %s", options->cacert, take_reason());
    if (options->verify && !options->cacert && !trust_system(ssl))
        return hfi_fail(HF_INVALID, "cannot load the system's certificates: %s", take_reason());
    if (!options->cert)
        return HF_OK;
    SSL_CTX_set_default_passwd_cb(ssl, no_passphrase);
    if (!SSL_CTX_use_certificate_chain_file(ssl, options->cert))
        return hfi_fail(HF_INVALID, "cannot load cert=%s: %s", options->cert, take_reason());

    const char *key = options->key ? options->key : options->cert;
    bool encrypted = false;
    SSL_CTX_set_default_passwd_cb_userdata(ssl, &encrypted);
    bool loaded =
        SSL_CTX_use_PrivateKey_file(ssl, key, SSL_FILETYPE_PEM) && SSL_CTX_check_private_key(ssl);
    SSL_CTX_set_default_passwd_cb_userdata(ssl, NULL);
    if (loaded)
        return HF_OK;
    const char *reason = take_reason();
    return hfi_fail(HF_INVALID, "cannot load key=%s: %s", key,
                    encrypted ? "it needs a passphrase" : reason);
}

static void free_context(struct hfi_tls_context *context)
{
    hfi_hold_forks();
    SSL_CTX_free(context->ssl);
    BIO_meth_free(context->transport);
    hfi_allow_forks();
    free(context);
}

static hf_status make_context(const struct hfi_tls_options *options,
                              struct hfi_tls_context **context)
{
    /* The library's threads may still be renewing while the program exits. */
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
    ERR_clear_error();
    struct hfi_tls_context *made = malloc(sizeof *made);
    if (!made)
        return hfi_no_memory();
    *made = (struct hfi_tls_context){SSL_CTX_new(TLS_client_method()),
                                     BIO_meth_new(BIO_TYPE_SOURCE_SINK, "holdfast"),
                                     options->servername};
    hf_status status =
        made->ssl && made->transport ? load_files(made->ssl, options) : hfi_no_memory();
    if (status == HF_OK && options->protocol &&
        SSL_CTX_set_alpn_protos(made->ssl, (const unsigned char *)options->protocol,
                                (unsigned)strlen(options->protocol)) != 0)
        status = hfi_no_memory();
    if (status != HF_OK) {
        free_context(made);
        return status;
    }
    BIO_meth_set_write(made->transport, send_bytes);
    BIO_meth_set_read(made->transport, receive_bytes);
    BIO_meth_set_ctrl(made->transport, control);
    if (SSL_CTX_get_min_proto_version(made->ssl) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(made->ssl, TLS1_2_VERSION);
    SSL_CTX_set_mode(made->ssl,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_verify(made->ssl, options->verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    *context = made;
    return HF_OK;
}

static hf_status new_context(const struct hfi_tls_options *options,
                             struct hfi_tls_context **context)
{
    hfi_hold_forks();
    hf_status status = make_context(options, context);
    hfi_allow_forks();
    return status;
}

static hf_status make_session(struct hfi_tls_context *context, int fd, const char *host,
                              struct hfi_tls_session **session)
{
    struct hfi_tls_session *made = *session = malloc(sizeof *made);
    if (!made)
        return hfi_no_memory();
    *made = (struct hfi_tls_session){.ssl = SSL_new(context->ssl), .fd = fd};
    BIO *bio = made->ssl ? BIO_new(context->transport) : NULL;
    if (!bio)
        return hfi_no_memory();
    BIO_set_data(bio, made);
    BIO_set_init(bio, 1);
    SSL_set_bio(made->ssl, bio, bio);

    char room[HFI_DNS_NAME_SIZE];
    const char *name = hfi_certified_name(context->servername ? context->servername : host, room);
    SSL_set_hostflags(made->ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(made->ssl), name) ||
        (SSL_set1_host(made->ssl, name) && SSL_set_tlsext_host_name(made->ssl, name)))
        return HF_OK;
    return hfi_fail(HF_INVALID, "cannot use the name '%s': %s", name, take_reason());
}

static hf_status begin(struct hfi_tls_context *context, int fd, const char *host,
                       struct hfi_tls_session **session)
{
    hfi_hold_forks();
    hf_status status = make_session(context, fd, host, session);
    hfi_allow_forks();
    return status;
}

/* It sends no farewell, because a forked child shares the socket with its parent. */
static void end(struct hfi_tls_session *session)
{
    hfi_hold_forks();
    SSL_free(session->ssl);
    hfi_allow_forks();
    free(session);
}

static bool is_about_certificate(int reason)
{
    int alert = reason - SSL_AD_REASON_OFFSET;
    return (alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) ||
           alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_CERTIFICATE_REQUIRED;
}

/* For a call that did not succeed. HF_OK if it has only to wait. */
static hf_status explain(struct hfi_tls_session *session, int result, short *events)
{
    int system_error = session->send_error ? session->send_error : errno;
    int kind = SSL_get_error(session->ssl, result);
    *events = kind == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return HF_OK;
    int code = ERR_GET_REASON(ERR_peek_error());
    const char *reason = take_reason();
    if (code == SSL_R_CERTIFICATE_VERIFY_FAILED)
        return hfi_fail(HF_DENIED,
                        "the server's certificate is not trusted: %s; see cacert= and servername=",
                        X509_verify_cert_error_string(SSL_get_verify_result(session->ssl)));
    if (is_about_certificate(code))
        return hfi_fail(HF_DENIED,
                        "the server wants a valid client certificate: %s; see cert=", reason);
    if (session->ended || kind == SSL_ERROR_ZERO_RETURN)
        return hfi_fail(HF_UNAVAILABLE, "the server closed the connection");
    errno = system_error;
    return kind == SSL_ERROR_SYSCALL ? hfi_fail(HF_UNAVAILABLE, "%m")
                                     : hfi_fail(HF_UNAVAILABLE, "%s", reason);
}

static hf_status handshake(struct hfi_tls_session *session, short *events)
{
    hfi_hold_forks();
    ERR_clear_error();
    *events = 0;
    int result = SSL_connect(session->ssl);
    hf_status status = result == 1 ? HF_OK : explain(session, result, events);
    hfi_allow_forks();
    return status;
}

static hf_status read_some(struct hfi_tls_session *session, char *bytes, size_t *size,
                           short *events)
{
    hfi_hold_forks();
    ERR_clear_error();
    *events = POLLIN;
    int result = SSL_read(session->ssl, bytes, (int)*size);
    *size = result > 0 ? (size_t)result : 0;
    hf_status status = result > 0 ? HF_OK : explain(session, result, events);
    hfi_allow_forks();
    return status;
}

static hf_status write_some(struct hfi_tls_session *session, const char *bytes, size_t *size,
                            short *events)
{
    hfi_hold_forks();
    ERR_clear_error();
    *events = POLLOUT;
    int result = SSL_write(session->ssl, bytes,
                           *size < HFI_TLS_RECORD_MAX ? (int)*size : HFI_TLS_RECORD_MAX);
    *size = result > 0 ? (size_t)result : 0;
    hf_status status = result > 0 ? HF_OK : explain(session, result, events);
    hfi_allow_forks();
    return status;
}

HFI_API const struct hfi_tls hfi_tls_openssl = {HF_VERSION, new_context, free_context, begin,
                                                end,        handshake,   read_some,    write_some};
