CREATE TABLE measured_marks AS
SELECT * REPLACE (coalesce(has_work, false) AS has_work)
FROM step_marks
LEFT JOIN (SELECT session, process, step, true AS has_work, min(first_ns) AS first_ns, max(last_ns) AS last_ns,
                  sum(work_ns) AS work_ns, sum(kernels) AS kernels, sum(own_grids) AS own_grids, bit_or(own_names) AS own_names
           FROM step_extents GROUP BY session, process, step) USING (session, process, step)
