#include "store/kubernetes/address.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "store/kubernetes/names.h"

#define ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"
#define FORM "kubernetes://HOST:PORT/NAMESPACE?token_file=FILE&ca=FILE"

enum { HTTPS_PORT = 443 };

static hf_status set_host(struct kube_address *address, const char *host, int port)
{
    size_t length = strlen(host);
    const char *allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._:";
    if (length == 0 || length >= sizeof address->host || strspn(host, allowed) != length)
        return hfi_fail(HF_INVALID, "the API server's host is neither a name nor an IP address");
    memcpy(address->host, host, length + 1);
    address->port = port ? port : HTTPS_PORT;
    return HF_OK;
}

static hf_status find_pods_server(struct kube_address *address)
{
    const char *host = secure_getenv("KUBERNETES_SERVICE_HOST");
    const char *port = secure_getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !*host)
        return hfi_fail(HF_INVALID, "$KUBERNETES_SERVICE_HOST is not set, so this is not a pod; "
                                    "outside one, write " FORM);
    int64_t number = 0;
    if (port && (!hfi_parse_int(port, &number) || number < 1 || number > 65535))
        return hfi_fail(HF_INVALID, "$KUBERNETES_SERVICE_PORT is not a port");
    return set_host(address, host, (int)number);
}

static hf_status set_namespace(struct kube_address *address, const char *text, size_t length)
{
    if (length == 0)
        return hfi_fail(HF_INVALID, "the cluster's namespace is missing; write " FORM);
    if (length >= sizeof address->space || !hfi_kube_is_label(text, length))
        return hfi_fail(HF_INVALID, "a Kubernetes namespace has up to 63 lower-case letters, "
                                    "digits and inner hyphens");
    memcpy(address->space, text, length);
    return HF_OK;
}

static hf_status find_pods_namespace(struct kube_address *address)
{
    FILE *file = fopen(ACCOUNT "namespace", "re");
    if (!file)
        return hfi_fail(errno == EACCES ? HF_DENIED : HF_INVALID,
                        ACCOUNT "namespace: %m; the pod needs automountServiceAccountToken: true");
    char text[2 * KUBE_NAMESPACE_SIZE] = "";
    size_t size = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    text[size] = '\0';
    return set_namespace(address, text, strcspn(text, "\r\n"));
}

/* The file is read again for each connection, perhaps after the program has changed folder. As with
 * a password file, a relative path starts at the store file's folder. */
static hf_status take_path(const struct hfi_store *store, struct hfi_url *url, const char *key,
                           char path[PATH_MAX])
{
    const char *given = hfi_url_take(url, key);
    if (!given)
        return HF_OK;
    char folder[PATH_MAX] = "";
    if (*given != '/' && store->file)
        memcpy(folder, store->file, (size_t)(strrchr(store->file, '/') - store->file));
    else if (*given != '/' && !getcwd(folder, sizeof folder))
        return hfi_fail(HF_INVALID, "cannot find the folder of %s=: %m", key);
    if (!*given ||
        snprintf(path, PATH_MAX, "%s%s%s", folder, *given == '/' ? "" : "/", given) >= PATH_MAX)
        return hfi_fail(HF_INVALID, "the path of %s= is empty or too long", key);
    return HF_OK;
}

static hf_status take_files(struct kube_store *kube, struct hfi_url *url)
{
    struct kube_address *address = &kube->address;
    if (take_path(&kube->base, url, "ca", address->ca) != HF_OK ||
        take_path(&kube->base, url, "cert", address->cert) != HF_OK ||
        take_path(&kube->base, url, "key", address->key) != HF_OK)
        return HF_INVALID;
    return *address->key && !*address->cert ? hfi_fail(HF_INVALID, "key= needs cert=") : HF_OK;
}

static hf_status check_login(const char *user, bool has_password)
{
    (void)has_password;
    return user ? hfi_fail(HF_INVALID, "the API server takes no user; give token_file=") : HF_OK;
}

hf_status hfi_kube_locate(struct kube_store *kube, struct hfi_url *url)
{
    struct kube_address *address = &kube->address;
    if (url->host_count > 1)
        return hfi_fail(HF_INVALID, "give one API server, or the address that balances them");
    /* The pod's token goes to the pod's own server, and never to one that a URL names. */
    bool in_pod = url->host_count == 0;
    hf_status status = in_pod ? find_pods_server(address)
                              : set_host(address, url->hosts[0].name, url->hosts[0].port);
    if (status != HF_OK)
        return status;

    const char *space = url->path + (*url->path == '/');
    size_t length = strlen(space);
    length -= length > 0 && space[length - 1] == '/';
    status = in_pod && length == 0 ? find_pods_namespace(address)
                                   : set_namespace(address, space, length);
    if (status != HF_OK)
        return status;

    if (in_pod)
        stpcpy(address->ca, ACCOUNT "ca.crt");
    if (take_files(kube, url) != HF_OK)
        return HF_INVALID;
    struct hfi_login_rules rules = {.default_file = in_pod ? ACCOUNT "token" : NULL,
                                    .check = check_login};
    return hfi_login_open(&kube->base, url, rules, &kube->login);
}
