-- For each imported session, the launches that succeeded and have no record from the GPU, though later ones have. A live
-- run's agent counts those itself. A launch into a graph that is being captured has no such record either.
CREATE TABLE lost_launches AS
WITH imported AS MATERIALIZED (
  SELECT session FROM sessions WHERE format IS NOT NULL
), calls AS (
  SELECT session, process, correlation, name, result FROM main.api_calls SEMI JOIN imported USING (session)
), last_kernels AS (
  SELECT session, process, max(correlation) AS last_correlation, count(*) AS kernels
  FROM main.kernels SEMI JOIN imported USING (session) GROUP BY ALL
), answered AS (
  FROM (SELECT session, process, correlation FROM main.kernels UNION ALL SELECT session, process, correlation FROM main.memcpys
        UNION ALL SELECT session, process, correlation FROM main.memsets) SEMI JOIN imported USING (session)
)
SELECT session, count(DISTINCT (process, correlation)) AS lost, max(kernels) AS kernels
FROM calls JOIN last_kernels USING (session, process) ANTI JOIN answered USING (session, process, correlation)
WHERE contains(name, 'LaunchKernel') AND coalesce(result, 0) = 0 AND correlation < last_correlation
  AND session NOT IN (SELECT session FROM calls WHERE contains(name, 'BeginCapture'))
GROUP BY session
