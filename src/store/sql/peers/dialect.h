/* What the peers' layouts ask of a dialect. Times are whole microseconds in their statements. */
#ifndef HOLDFAST_SQL_PEERS_DIALECT_H
#define HOLDFAST_SQL_PEERS_DIALECT_H

#include "store/sql/server.h"

struct hfi_sql_peer_dialect {
    /* Besides these, a macro may use those of exchange.c.
     *
     *   {utc}                          when the statement began
     *   {micros} TIME {end_micros}     from a column's type, and
     *   {time} NUMBER {end_time}       back to it
     *   {in_zone} NUMBER {end_in_zone} what a clock in {zone} shows then; NULL if that is unknown
     *   {bytes} TEXT {end_bytes}       for a comparison that no collation bears on
     *   {div}                          divides whole numbers
     *   {writable}                     false on a replica that would take this user's writes
     *   {begin_lazy}, {begin_durable}  come before a write whose commit need not, or must, last
     *   {set_named_zone}, {set_offset} come first, and put the session in {session_zone}
     *   {from_nothing}, {unless_present}, {delete}
     *   {describe}                     a row for each column of {table}: its name and type
     *   {unsafe_table}                 a row if {table} could lose a grant, or have a name twice */
    const struct hfi_sql_macro *macros;
    bool folds_case; /* of a name that is not quoted, to lower case */
    /* Adds UTF-8 as a literal for a column of text. It has no braces, whatever the text has. */
    void (*add_text)(struct hfi_sql_text *statement, const char *text);
    const char *unsafe_table;
    const char *mend_table;
};

#endif
