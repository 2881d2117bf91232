-- `stack` names the ranges that are open on a thread after each opening (sign 1) and closing: the XOR of
-- their numbers' hashes. So an opening's stack is that range's key, and leads to its parent's.
-- uses: range_spans
CREATE VIEW all_ranges AS FROM main.ranges;
CREATE TABLE range_events AS
SELECT process, thread, sign, label_key, opens, closes, if(sign = 1, opens, closes) AS tick,
       bit_xor(hash(id)) OVER so_far AS stack, xor(stack, hash(id)) AS parent,
       coalesce(lead(tick) OVER so_far > tick, true) AS ends_tick
FROM range_spans('all_ranges'), (VALUES (1), (-1)) AS signs(sign)
WHERE nests
WINDOW so_far AS (PARTITION BY process, thread ORDER BY if(sign = 1, opens, closes), sign, sign * id
                  ROWS UNBOUNDED PRECEDING);

CREATE VIEW host_ranges AS SELECT process, thread, tick, stack FROM range_events WHERE ends_tick;
CREATE VIEW range_stacks AS SELECT stack, parent, label_key, opens, closes FROM range_events WHERE sign = 1
