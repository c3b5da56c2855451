/* Which store to use when the caller names none. */
#ifndef HOLDFAST_CONFIG_H
#define HOLDFAST_CONFIG_H

#include "core/url.h"

/* Parses the configured URL. Only when nothing at all is configured is it the SQLite default: a
 * fall-back from a broken setting would be a lock that excludes nobody. */
hf_status hfi_configured_url(struct hfi_url *url, bool *is_default);

#endif
