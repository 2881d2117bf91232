-- A table's ranges from tick to tick, numbered with parents first. A tick is half a nanosecond, so that
-- an empty range has a length.
-- uses: range_labels
CREATE MACRO range_spans(source) AS TABLE
SELECT process, thread, hash(kind, domain, label) AS label_key, duration_ns, depth IS NOT NULL AS nests,
       2 * start_ns AS opens,
       greatest(2 * start_ns + 1, if(unfinished, 1::BIGINT << 62, 2 * (start_ns + duration_ns))) AS closes,
       row_number() OVER (ORDER BY start_ns, duration_ns DESC NULLS FIRST, depth) AS id
FROM query_table(source) LEFT JOIN range_labels USING (name)
WHERE kind NOT LIKE 'python%' AND start_ns IS NOT NULL
