/* Changing a hold on the store: its label, its mode or its lease. Call these without the mutex. */
#ifndef HOLDFAST_AMEND_H
#define HOLDFAST_AMEND_H

#include "lock/client.h"

/* Sends the amendment, and once more if that may help. The caller passes the result to
 * hfi_client_finish(). It is HF_IN_DOUBT if the store refused the second after it may have taken
 * the first. This changes no deadline in the client. */
hf_status hfi_amend(hf_client *client, const struct hfi_claim *claim,
                    const struct hfi_amendment *amendment);

/* Checks a label, and replaces NULL with the client's default. */
hf_status hfi_complete_label(const hf_client *client, const char **label);

#endif
