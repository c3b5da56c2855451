/* A URL's parameters for TLS: cacert=, cert=, key=, servername= and verify=. */
#ifndef HOLDFAST_TLS_SETTINGS_H
#define HOLDFAST_TLS_SETTINGS_H

#include "base/url.h"
#include "net/transport.h"

struct hfi_tls_rules {
    bool wanted;          /* the URL's scheme asks for TLS */
    const char *schemes;  /* those that do, for the message */
    const char *protocol; /* as in struct hfi_tls_options */
};

/* Takes the parameters and, if TLS is wanted, loads its module and the files. */
HFI_API hf_status hfi_tls_client_open(struct hfi_tls_client *client, struct hfi_url *url,
                                      struct hfi_tls_rules rules);
HFI_API void hfi_tls_client_close(struct hfi_tls_client *client);

#endif
