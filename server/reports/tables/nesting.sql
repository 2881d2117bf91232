-- The openings (sign 1) and closings (sign -1) of ranges. `path` names the labels that are open on the
-- thread after each: the XOR of a hash for each label and its level, so no range is joined to its parent.
CREATE VIEW nesting AS
WITH levelled AS (
  SELECT *, if(nests, sum(if(nests, sign, 0)) OVER so_far, 0)::BIGINT AS level
  FROM range_spans('tree_ranges'), (VALUES (1), (-1)) AS signs(sign)
  WINDOW so_far AS (PARTITION BY process, thread ORDER BY if(sign = 1, opens, closes), sign, sign * id
                    ROWS UNBOUNDED PRECEDING)
  QUALIFY sign = 1
), events AS (
  SELECT process, thread, id, label_key, duration_ns, nests, signs.sign,
         if(signs.sign = 1, opens, closes) AS tick, hash(label_key::VARCHAR || '/' || level) AS own_path
  FROM levelled, (VALUES (1), (-1)) AS signs(sign)
  WHERE level <= 64
)
SELECT *, bit_xor(if(nests, own_path, 0)) OVER (
            PARTITION BY process, thread ORDER BY tick, sign, sign * id ROWS UNBOUNDED PRECEDING) AS path
FROM events
