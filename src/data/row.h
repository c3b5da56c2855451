/* The rows that a callback sees, and the rules for their versions and fences. */
#ifndef HOLDFAST_DATA_ROW_H
#define HOLDFAST_DATA_ROW_H

#include "store/row.h"

/* The decide() of an update. */
hf_status hfi_row_decide(struct hfi_row_update *update, hf_rows *rows);

hf_status hfi_row_check_column(const hf_column *column);

#endif
