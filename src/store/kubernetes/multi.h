/* Starting libcurl as a guest in someone else's process. Call these in a fork section. */
#ifndef HOLDFAST_KUBE_MULTI_H
#define HOLDFAST_KUBE_MULTI_H

#include <curl/curl.h>

/* curl_multi_init(), but no child process inherits a descriptor of the handle's. NULL on failure.
 */
CURLM *hfi_kube_multi_new(void);

#endif
