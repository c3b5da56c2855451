/* Linked into the core. Otherwise it would get libgcc's function of this name, for split stacks. */
#include "os/replace.h"

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *arg)
{
    return simulated_pthread_create(id, attributes, start, arg);
}
