-- For each process with steps: 0, whether a kernel marks them; and 1, its first call's correlation.
-- uses: first_calls, step_marks
SELECT session, process, unnest([0, 1])::BIGINT, NULL::BIGINT, NULL::BIGINT, unnest([(marker = 'kernel')::BIGINT, first_correlation])
FROM (SELECT DISTINCT session, process, marker FROM step_marks) LEFT JOIN first_calls USING (session, process)
