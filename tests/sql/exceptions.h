/* Lets a test's C code throw a real C++ exception through the library. */
#ifndef HOLDFAST_TESTS_EXCEPTIONS_H
#define HOLDFAST_TESTS_EXCEPTIONS_H

#include <holdfast/row.h>

#ifdef __cplusplus
extern "C" {
#endif

void throw_exception(void);

/* Sets *status to the result of `call`, or else returns 0 if that threw. */
int returns(hf_status (*call)(void), hf_status *status);

#ifdef __cplusplus
}
#endif

#endif
