-- The tables of format 1. Running this again changes nothing.
-- A name's bucket is locked while its queue changes, and keeps its tokens rising.
CREATE TABLE IF NOT EXISTS holdfast_buckets (
    bucket INTEGER NOT NULL PRIMARY KEY,
    format INTEGER NOT NULL,
    counter BIGINT NOT NULL
){table_options}{end}
{insert_new} INTO holdfast_buckets (bucket, format, counter)
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 255)
SELECT n, 1, 0 FROM numbers{unless_present}{end}
-- Times are microseconds on the store's lease clock. `granted` is NULL while the claim waits.
CREATE TABLE IF NOT EXISTS holdfast_claims (
    space {name_type} NOT NULL,
    name {name_type} NOT NULL,
    token BIGINT NOT NULL,
    id {id_type} NOT NULL,
    shared SMALLINT NOT NULL,
    seats BIGINT NOT NULL,
    granted BIGINT,
    renewed BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    revoked SMALLINT NOT NULL,
    host {name_type} NOT NULL,
    pid BIGINT NOT NULL,
    label {name_type} NOT NULL,
    PRIMARY KEY (space, name, token){inline_index}
){table_options}{end}
{separate_index}
-- A record that is absent but has seen a fence has version 0 and no value.
CREATE TABLE IF NOT EXISTS holdfast_records (
    space {name_type} NOT NULL,
    name {name_type} NOT NULL,
    version BIGINT NOT NULL,
    fence BIGINT NOT NULL,
    value {value_type},
    PRIMARY KEY (space, name)
){record_options}{end}
