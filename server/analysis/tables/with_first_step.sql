-- A table with `host`, `rank` and `device`, and for each row the end of its GPU's start-up.
-- uses: first_steps
CREATE MACRO with_first_step(source) AS TABLE
SELECT t.*, first_step_ns
FROM query_table(source) t JOIN first_steps f
  ON t.host IS NOT DISTINCT FROM f.host AND t.rank IS NOT DISTINCT FROM f.rank AND t.device IS NOT DISTINCT FROM f.device
