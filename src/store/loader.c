#include "store/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fork_gate.h"
#include "base/url_spellings.h"

static const struct {
    const char *module;
    const char *packages;
} stores[] = {
    {"sqlite", "libsqlite3-dev"},
    {"redis", "libhiredis-dev"},
    {"zookeeper", "libzookeeper-mt-dev 3.5 or later"},
    {"postgres", "libpq-dev"},
    {"mysql", "libmariadb-dev"},
    {"etcd", "libnghttp2-dev, libprotobuf-c-dev and protobuf-c-compiler"},
    {"kubernetes", "libcurl4-openssl-dev, libjansson-dev and libssl-dev"},
};

#ifdef HFI_STATIC

#include "linked_modules.h" /* generated: HFI_LINKED_MODULES(X) */

#define DECLARE(symbol) extern const char symbol[];
HFI_LINKED_MODULES(DECLARE)

hf_status hfi_load_module(const char *name, const char *symbol, const char *packages,
                          const void **address)
{
#define ENTRY(symbol) {#symbol, symbol},
    static const struct {
        const char *symbol;
        const void *address;
    } linked[] = {HFI_LINKED_MODULES(ENTRY){NULL, NULL}};

    for (size_t i = 0; linked[i].symbol; i++) {
        if (strcmp(linked[i].symbol, symbol) == 0) {
            *address = linked[i].address;
            return HF_OK;
        }
    }
    return hfi_fail(HF_UNSUPPORTED, "this build has no %s support; install %s and build again",
                    name, packages);
}

#else

static char folder[PATH_MAX];

/* At load time, because the library's path may be relative and the program may change folder. */
__attribute__((constructor)) static void find_folder(void)
{
    Dl_info library;
    if (dladdr(folder, &library) && realpath(library.dli_fname, folder))
        *strrchr(folder, '/') = '\0';
}

hf_status hfi_load_module(const char *name, const char *symbol, const char *packages,
                          const void **address)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/holdfast/%s.so", folder, name);
    if (access(path, F_OK) != 0)
        return hfi_fail(HF_UNSUPPORTED,
                        "%s support is not installed; install the Debian package holdfast-%s, or "
                        "if holdfast came from source or pip, install %s and build again",
                        name, name, packages);
    hfi_hold_forks();
    void *module = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    *address = module ? dlsym(module, symbol) : NULL;
    hfi_allow_forks();
    if (!*address)
        return hfi_fail(HF_UNSUPPORTED, "cannot load %s support: %s", name, dlerror());
    return HF_OK;
}

#endif

static hf_status load(const char *name, const char *packages, const struct hfi_driver **driver)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "hfi_driver_%s", name);
    const void *address;
    hf_status status = hfi_load_module(name, symbol, packages, &address);
    if (status != HF_OK)
        return status;
    *driver = address;
    if (strcmp((*driver)->version, HF_VERSION) != 0)
        return hfi_fail(HF_UNSUPPORTED, "the %s module is version %s, but the library is %s", name,
                        (*driver)->version, HF_VERSION);
    return HF_OK;
}

hf_status hfi_load_driver(const char *scheme, const struct hfi_driver **driver)
{
    const char *module = hfi_store_of_scheme(scheme);
    for (size_t i = 0; i < sizeof stores / sizeof *stores; i++)
        if (strcmp(stores[i].module, module) == 0)
            return load(stores[i].module, stores[i].packages, driver);
    return hfi_fail(HF_INVALID,
                    "bad store URL: unknown scheme '%.32s'; use sqlite, redis, rediss, redis+unix, "
                    "redis+sentinel, zk, postgres, mysql, etcd, etcds or kubernetes",
                    scheme);
}
