-- The openings (sign 1) and closings (sign -1) of a table's ranges. `path` names the stack of ranges
-- that is open on the thread after each: the XOR of a hash for each range and its level, so that no
-- range is ever joined to its parent. A tick is half a nanosecond, so that an empty range has a length.
CREATE MACRO nesting(source) AS TABLE
WITH spans AS MATERIALIZED (
  SELECT process, thread, hash(kind, domain, label) AS label_key, duration_ns, depth IS NOT NULL AS nests,
         2 * start_ns AS opens,
         greatest(2 * start_ns + 1, if(unfinished, 1::BIGINT << 62, 2 * (start_ns + duration_ns))) AS closes,
         row_number() OVER (ORDER BY start_ns, duration_ns DESC NULLS FIRST, depth) AS id
  FROM query_table(source) LEFT JOIN range_labels USING (name)
  WHERE kind NOT LIKE 'python%'
), levelled AS (
  SELECT *, if(nests, sum(if(nests, sign, 0)) OVER so_far, 0)::BIGINT AS level
  FROM spans, (VALUES (1), (-1)) AS signs(sign)
  WINDOW so_far AS (PARTITION BY process, thread ORDER BY if(sign = 1, opens, closes), sign, sign * id
                    ROWS UNBOUNDED PRECEDING)
  QUALIFY sign = 1
), events AS (
  SELECT process, thread, id, label_key, duration_ns, nests, signs.sign,
         if(signs.sign = 1, opens, closes) AS tick, hash(label_key::VARCHAR || '/' || level) AS own_path
  FROM levelled, (VALUES (1), (-1)) AS signs(sign)
  WHERE level <= 64
)
SELECT *, bit_xor(if(nests, own_path, 0)) OVER so_far AS path, row_number() OVER so_far AS position
FROM events
WINDOW so_far AS (PARTITION BY process, thread ORDER BY tick, sign, sign * id ROWS UNBOUNDED PRECEDING)
