/* Attributes for private declarations. */
#ifndef HOLDFAST_EXPORT_H
#define HOLDFAST_EXPORT_H

/* Exported for the store modules alone, under a symbol version that promises nothing. */
#define HFI_API __attribute__((visibility("default")))

#define HFI_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Calls `function` with the variable's address when it goes out of scope. That includes a C++
 * exception or pthread_exit() in a callback, since the library is built with -fexceptions. */
#define HFI_CLEANUP(function) __attribute__((cleanup(function)))

#endif
