-- The tables of collections. Running this again changes nothing.
-- A row for each counter, and for each list, set or map that is not empty. `number` is a counter's
-- value, or else the size. `front` and `back` are the places of a list's ends.
-- The id is random, so that a name that is used again meets none of its deleted elements.
CREATE TABLE IF NOT EXISTS holdfast_collections (
    space {name_type} NOT NULL,
    name {name_type} NOT NULL,
    id {name_type} NOT NULL,
    kind {id_type} NOT NULL,
    number BIGINT NOT NULL,
    front BIGINT NOT NULL,
    back BIGINT NOT NULL,
    writes BIGINT NOT NULL,
    PRIMARY KEY (space, name)
){table_options}{end}
-- The elements of lists, in the order of their places, which leave gaps for inserts.
CREATE TABLE IF NOT EXISTS holdfast_elements (
    collection {name_type} NOT NULL,
    place BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    value {value_type} NOT NULL,
    PRIMARY KEY (collection, place)
){record_options}{end}
-- The entries of maps, and the members of sets as keys with an empty value. A key is too long to
-- index, so its digest stands in for it. Keys with the same digest differ in their slot.
CREATE TABLE IF NOT EXISTS holdfast_entries (
    collection {name_type} NOT NULL,
    digest BIGINT NOT NULL,
    slot BIGINT NOT NULL,
    entry_key {value_type} NOT NULL,
    value {value_type} NOT NULL,
    PRIMARY KEY (collection, digest, slot)
){record_options}{end}
