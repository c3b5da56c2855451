-- Takes a name that has no row.
INSERT INTO {table} ({key_column}, {owner_column}, {more_columns})
    SELECT {key}, {owner}, {more_values} {from_nothing} WHERE {writable}
    {unless_present}
