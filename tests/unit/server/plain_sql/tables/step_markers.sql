-- The names of the ranges that mark each process's iterations, and the thread that has most of them.
-- docs/reports.md has the order of preference.
-- uses: range_labels, step_label, step_names, with_fill
CREATE TABLE step_markers AS
WITH names AS (
  SELECT name, label, step_label(name) AS family,
    -- What vLLM, SGLang and TensorRT-LLM call a batch.
    regexp_matches(name, '^execute_(\d+_)?context_\d|^execute_new_\d|^step\[|^\[Executor\] _forward_step') AS is_batch,
    regexp_matches(label, '(?i)(^|[^a-z])(bs|batch|size|tok(en)?s?|reqs?|requests?|prefill|decode|infer(ence)?|predict|generate)([^a-z]|$)')
      AS may_be_request,
    -- Operators, as emit_nvtx() and PyProf name them, the calls of libraries, and waiting.
    regexp_matches(name, '^(aten|prims?|autograd|torch|c10d|cub|thrust)::|(::|Backward).*, (op_id|sizes) = |, seq = |^\{''|'
                         '^(?i:nccl|rccl|gloo:|mpi_|cublas|cudnn)|(?i:(^|[^a-z])(wait|idle|sleep|poll)(ing)?([^a-z]|$))') AS is_call
  FROM range_labels
), counted AS (
  SELECT session, process, thread, label, family, is_batch, may_be_request, count(*) AS instances, sum(duration_ns) AS total_ns,
         min(start_ns) AS first_ns, max(start_ns + duration_ns) AS last_ns,
         bool_and(kind IN ('nvtx', 'annotation') AND NOT is_call) AS is_users
  FROM main.ranges JOIN names USING (name)
  WHERE duration_ns IS NOT NULL AND (getvariable('step') IS NULL OR name IN (SELECT name FROM step_names WHERE marker = 'range'))
  GROUP BY ALL
), members AS MATERIALIZED (
  SELECT * REPLACE (CASE
    WHEN getvariable('step') IS NOT NULL THEN getvariable('step')::VARCHAR
    -- Numbered names that come round equally often are the parts of an iteration.
    WHEN NOT (is_batch OR may_be_request) AND min(instances) OVER alike >= greatest(2, max(instances) OVER alike - 1) THEN label
    ELSE family END AS family)
  FROM counted
  WINDOW alike AS (PARTITION BY session, process, thread, family)
), candidates AS (
  SELECT session, process, thread, family, sum(sum(instances)) OVER (PARTITION BY session, process, family) AS instances,
         sum(total_ns) AS total_ns, min(first_ns) AS first_ns, max(last_ns) AS last_ns, sum(instances) AS on_thread,
         bool_and(is_users) AS is_users, bool_and(may_be_request) AS may_be_request,
         bool_and(is_batch OR label = 'ProfilerStep') AS is_whole, bool_and(label LIKE 'Optimizer.step#%') AS is_optimizer
  FROM members GROUP BY session, process, thread, family
), best AS (
  SELECT *, CASE
      WHEN getvariable('step') IS NOT NULL OR family = 'ProfilerStep' THEN 0
      WHEN is_whole OR regexp_full_match(family, '(?i)(train(ing)?[ _]?)?(step|iter|iteration)') THEN 1
      WHEN is_optimizer AND on_thread >= 2 THEN 2
      WHEN is_users AND ((fills AND on_thread >= 3) OR (may_be_request AND instances >= 3)) THEN 3
    END AS preference
  FROM with_fill('candidates') WHERE preference IS NOT NULL
  QUALIFY row_number() OVER (PARTITION BY session, process ORDER BY preference, total_ns DESC, family, thread) = 1
)
SELECT DISTINCT session, process, b.thread AS main_thread, family, label, preference = 3 AS guessed, is_whole, is_optimizer
FROM best b JOIN members USING (session, process, family)
