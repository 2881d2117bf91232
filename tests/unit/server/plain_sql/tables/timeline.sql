-- Kept in memory, since most rules of advice read it.
-- uses: launch_calls, sweep
CREATE TABLE timeline AS
SELECT * EXCLUDE (session, call), call LIKE '%Graph%' OR graph IS NOT NULL AS in_graph
FROM sweep LEFT JOIN launch_calls USING (session, process, correlation)
