/* Attributes for private declarations. */
#ifndef HOLDFAST_EXPORT_H
#define HOLDFAST_EXPORT_H

/* Exported for the store modules alone, under a symbol version that promises nothing. */
#define HFI_API __attribute__((visibility("default")))

#define HFI_PRINTF(string, first) __attribute__((format(printf, string, first)))

#endif
