#ifndef HOLDFAST_TEST_SANITIZERS_H
#define HOLDFAST_TEST_SANITIZERS_H

/* A sanitizer's runtime cannot start threads in the child of a threaded process. */
#if defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define SANITIZED true
#endif
#endif
#ifndef SANITIZED
#define SANITIZED false
#endif

#endif
