-- When a process's GPU may have run work that has no record, or no times: from its launch until the work that was
-- launched next began. The value is the earliest such launch whose time reaches that far.
-- uses: derived.missing_spans
WITH suspects AS (
  SELECT process FROM main.losses WHERE records > 0 AND cause <> 'unrecordable'
  UNION SELECT process FROM derived.missing_spans WHERE has_launch
), spans AS (
  SELECT m.session, m.process, least(until_ns, w.start_ns + w.duration_ns) AS until_ns, min(from_ns) AS from_ns
  FROM derived.missing_spans m LEFT JOIN main.windows w ON w.process = m.process AND w.start_ns = window_ns
  -- An empty copy has no record either, so copies count only where other records are missing too.
  WHERE m.until_ns IS NOT NULL AND (NOT is_copy OR m.process IN (FROM suspects))
  GROUP BY ALL
)
SELECT session, process, NULL::BIGINT, min(from_ns) OVER (PARTITION BY process ORDER BY until_ns DESC) AS earliest_ns, until_ns - 1, earliest_ns
FROM spans WHERE from_ns IS NOT NULL
