-- The latest token that a transaction has checked under each name, with hf_fence_check().
CREATE TABLE IF NOT EXISTS holdfast_fences (
    name {name_type} NOT NULL PRIMARY KEY,
    token BIGINT NOT NULL
){table_options}{end}
