#include "store/tls_settings.h"

#include <string.h>

#include "store/loader.h"

hf_status hfi_tls_client_open(struct hfi_tls_client *client, struct hfi_url *url,
                              struct hfi_tls_rules rules)
{
    const char *verify = hfi_url_take(url, "verify");
    struct hfi_tls_options options = {.cacert = hfi_url_take(url, "cacert"),
                                      .cert = hfi_url_take(url, "cert"),
                                      .key = hfi_url_take(url, "key"),
                                      .servername = hfi_url_take(url, "servername"),
                                      .protocol = rules.protocol,
                                      .verify = !verify || strcmp(verify, "none") != 0};
    if (!rules.wanted) {
        if (verify || options.cacert || options.cert || options.key || options.servername)
            return hfi_fail(HF_INVALID, "the URL has parameters for TLS, which needs %s",
                            rules.schemes);
        return HF_OK;
    }
    if (verify && options.verify && strcmp(verify, "full") != 0)
        return hfi_fail(HF_INVALID, "verify= must be full or none");
    if (options.key && !options.cert)
        return hfi_fail(HF_INVALID, "key= needs cert=");
    /* OpenSSL takes an empty name as any, and one with a leading dot as any below it. */
    if (options.servername && (!*options.servername || *options.servername == '.'))
        return hfi_fail(HF_INVALID, "servername= must be a host's name");

    const void *module;
    hf_status status = hfi_load_module("tls", "hfi_tls_openssl", "libssl-dev", &module);
    if (status != HF_OK)
        return status;
    client->module = module;
    if (strcmp(client->module->version, HF_VERSION) != 0)
        return hfi_fail(HF_UNSUPPORTED, "the tls module is version %s, but the library is %s",
                        client->module->version, HF_VERSION);
    return client->module->new_context(&options, &client->context);
}

void hfi_tls_client_close(struct hfi_tls_client *client)
{
    if (client->context)
        client->module->free_context(client->context);
}
