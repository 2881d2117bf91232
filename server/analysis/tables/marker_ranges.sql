-- The ranges that mark steps. Other threads' count too if the threads take turns, as in a server's pool.
-- uses: marked_ranges, step_markers
CREATE TABLE marker_ranges AS
WITH marked AS (
  SELECT *, start_ns + duration_ns AS end_ns,
         coalesce(start_ns < max(end_ns) OVER before AND thread <> lag(thread) OVER before, false) AS is_concurrent
  FROM marked_ranges JOIN step_markers USING (session, process, label)
  WINDOW before AS (PARTITION BY session, process ORDER BY start_ns, duration_ns DESC
                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), in_turn AS (
  FROM marked
  QUALIFY thread IS NOT DISTINCT FROM main_thread OR NOT bool_or(is_concurrent) OVER (PARTITION BY session, process)
)
SELECT session, process, name, if(min(label) OVER alike = max(label) OVER alike, label, family) AS label, start_ns, end_ns,
       guessed, is_whole, is_optimizer
FROM in_turn
WINDOW alike AS (PARTITION BY session, process),
       earlier AS (PARTITION BY session, process ORDER BY start_ns, end_ns DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
-- One inside another is no new step.
QUALIFY coalesce(end_ns > max(end_ns) OVER earlier OR start_ns >= max(end_ns) OVER earlier, true)
