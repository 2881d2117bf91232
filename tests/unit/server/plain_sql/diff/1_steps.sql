-- Each side's steps. A process with no kernels, such as a data server, would only dilute them.
-- uses: step_label, steps
CREATE TABLE diff_steps AS
SELECT side, session, process, step, start_ns, duration_ns, host_ns AS marked_ns
FROM steps JOIN diff_sides USING (session)
LEFT JOIN (SELECT DISTINCT session, process, true AS has_kernels FROM kernels) USING (session, process)
WHERE duration_ns IS NOT NULL
  -- A guess at what a step is holds only if both sides made the same.
  AND (SELECT NOT bool_or(guessed) OR count(DISTINCT step_label(name)) = 1 FROM steps)
QUALIFY has_kernels OR count(has_kernels) OVER (PARTITION BY side) = 0;

-- Of the side that has fewer.
CREATE TABLE diff_length AS
SELECT least(count(DISTINCT step) FILTER (side = 'base'), count(DISTINCT step) FILTER (side = 'new')) AS step_count,
       -- With fewer, a kernel's calls say more of its noise than the steps do.
       step_count >= 8 AS has_many_steps
FROM diff_steps
