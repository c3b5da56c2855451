/* Checks of the library's own state. The library must never abort, so only test builds have them.
 */
#ifndef HOLDFAST_CHECK_H
#define HOLDFAST_CHECK_H

#ifdef HFI_CHECKED
#include <stdio.h>
#include <stdlib.h>
#define HFI_CHECK(condition)                                                                       \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), abort()))
#else
#define HFI_CHECK(condition) ((void)sizeof(condition))
#endif

/* For tables of the states that may follow each state. */
#define HFI_BIT(state) (1U << (state))

#endif
