-- Batches that Kafka has acknowledged, and whose rows are not marked yet.
CREATE TABLE {table_receipts} (
    id             bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A receipt counts only in this term. A relay that knows nothing of receipts may have marked the
    -- rows since, and an operator may have made them pending again.
    term           bigint      NOT NULL,
    sent_at        timestamptz NOT NULL DEFAULT now(),
    first_position bigint      NOT NULL,
    last_position  bigint      NOT NULL,
    -- A row between those positions may have committed late, so the ids say which were sent.
    ids            uuid[]      NOT NULL
);
-- Ids do not compress.
ALTER TABLE {table_receipts} ALTER ids SET STORAGE EXTERNAL;
