-- The innermost range of each thread, from each tick on.
CREATE TABLE host_ranges AS
WITH events AS MATERIALIZED (FROM nesting('main.ranges') WHERE nests)
SELECT process, thread, tick, label_key
FROM (SELECT process, thread, tick, arg_max(path, position) AS path FROM events GROUP BY ALL)
LEFT JOIN (SELECT path, min(label_key) AS label_key FROM events WHERE sign = 1 GROUP BY path) USING (path)
