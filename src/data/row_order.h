/* The order in which an update locks its rows. Calls that share it cannot deadlock. */
#ifndef HOLDFAST_DATA_ROW_ORDER_H
#define HOLDFAST_DATA_ROW_ORDER_H

#include "store/row.h"

enum { HFI_KEY_COLUMNS_MAX = 32 };

/* Sorts the targets. Returns one that is there twice in the same spelling, or else NULL. */
const hf_row_ref *hfi_row_sort(struct hfi_row_target *targets, size_t count);

#endif
