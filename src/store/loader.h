/* From a URL's scheme to its store. */
#ifndef HOLDFAST_LOADER_H
#define HOLDFAST_LOADER_H

#include "store/store.h"

hf_status hfi_load_driver(const char *scheme, const struct hfi_driver **driver);

/* Finds `symbol` in the module `name`, which is loaded from beside the library on first use and
 * never unloaded. In a static build it finds what was linked in. `packages` are the Debian packages
 * needed to build the module, for the message. */
HFI_API hf_status hfi_load_module(const char *name, const char *symbol, const char *packages,
                                  const void **address);

#endif
