#include "store/sql/collections/schema.h"

#include "base/text.h"

static const char tables_source[] =
#include "collection_tables.sql.inc"
    ;
static const char open_source[] =
#include "collection_open.sql.inc"
    ;
static const char save_source[] =
#include "collection_save.sql.inc"
    ;
static const char list_source[] =
#include "collection_list.sql.inc"
    ;
static const char make_room_source[] =
#include "collection_make_room.sql.inc"
    ;
static const char entry_source[] =
#include "collection_entry.sql.inc"
    ;
static const char counter_source[] =
#include "collection_counter.sql.inc"
    ;

static const struct hfi_sql_macro pieces[] = {
    {"common_inputs", "IN BYTES :space, :name;\nIN NUMBER :bucket;\n"
                      "IN BYTES :new_id;\nIN TEXT :wanted, :action;"},
    {"open", open_source},
    {"save", save_source},
    {"make_room", make_room_source},
    {"lock_collection",
     "SELECT id, kind, number, front, back INTO :id, :kind, :total, :front, :back\n"
     "    FROM holdfast_collections WHERE {this_name} {for_update}"},
    {"within_ends", "collection = :id AND place BETWEEN :front AND :back"},
    {"this_element", "collection = :id AND place = :place"},
    {"same_digest", "collection = :id AND digest = :digest"},
    /* Between the places of pushed elements. A queue that is never empty lasts for 2^43 pushes. */
    {"spacing", "1048576"},
    {NULL, NULL},
};

enum { LIST, ENTRY, COUNTER, ROUTINES };

static const struct hfi_sql_routine routines[ROUTINES] = {
    [LIST] = {HFI_SQL_LIST, "holdfast_v1_list", list_source, pieces},
    [ENTRY] = {HFI_SQL_ENTRY, "holdfast_v1_entry", entry_source, pieces},
    [COUNTER] = {HFI_SQL_COUNTER, "holdfast_v1_counter", counter_source, pieces},
};

const struct hfi_sql_part hfi_sql_collections_part = {tables_source, routines, ROUTINES};

static const struct {
    const char *word;
    const char *phrase;
    const struct hfi_sql_routine *routine;
} kinds[] = {
    [HFI_SQL_A_LIST] = {"list", "a queue or list", &routines[LIST]},
    [HFI_SQL_A_SET] = {"set", "a set", &routines[ENTRY]},
    [HFI_SQL_A_MAP] = {"map", "a map", &routines[ENTRY]},
    [HFI_SQL_A_COUNTER] = {"counter", "a counter", &routines[COUNTER]},
};

const struct hfi_sql_routine *hfi_sql_routine_for(enum hfi_sql_kind kind)
{
    return kinds[kind].routine;
}

const char *hfi_sql_kind_word(enum hfi_sql_kind kind)
{
    return kinds[kind].word;
}

hf_status hfi_sql_check_kind(const char *name, const struct hfi_sql_cell *found,
                             enum hfi_sql_kind wanted)
{
    if (!found->data || strcmp(found->data, kinds[wanted].word) == 0)
        return HF_OK;
    const char *phrase = "another type";
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(found->data, kinds[i].word) == 0)
            phrase = kinds[i].phrase;
    return hfi_fail(HF_INVALID, "the name '%s' holds %s, not %s", name, phrase,
                    kinds[wanted].phrase);
}

/* FNV-1a in 64 bits, less the lowest. */
int64_t hfi_sql_digest(struct hfi_bytes bytes)
{
    return (int64_t)(hfi_hash(0, bytes.data, bytes.size) >> 1);
}
