-- Asynchronous copies to or from the host that no kernel overlapped. Blocking ones have their own rules.
-- uses: blocking_calls, counted, steady_totals, steady_work, time_text
WITH exposed AS (
  SELECT t.host, t.rank, t.device, count(*) FILTER (NOT is_repeat) AS number,
         (sum(bytes) FILTER (NOT is_repeat))::BIGINT AS bytes, sum(t.busy_ns) AS exposed_ns,
         arg_max(t.start_ns, t.duration_ns) AS start_ns
  FROM steady_work t JOIN (SELECT DISTINCT process, correlation, start_ns, bytes FROM memcpys
                        WHERE direction IN ('HtoD', 'DtoH')) c
    ON c.process = t.process AND c.start_ns = t.start_ns AND c.correlation IS NOT DISTINCT FROM t.correlation
  ANTI JOIN blocking_calls b ON b.process = t.process AND b.correlation = t.correlation
  WHERE kind = 'copy'
  GROUP BY ALL
)
SELECT e.rank, least(exposed_ns, busy_ns - kernels_ns) AS saving_ns, e.start_ns,
  format('{} between host and GPU moved {}, and no kernel ran for {} of their time.',
         counted(number, 'copy', 'copies'), coalesce(format_bytes(bytes), 'data'),
         time_text(least(exposed_ns, busy_ns - kernels_ns))) AS evidence,
  if(busy_ns - kernels_ns > compute_ns,
     'Copy less: keep data on the GPU, or send a smaller type. There is too little computation to overlap the copies with.',
     'Copy the next input on a second stream while this one is computed, or copy less.') AS fix
FROM exposed e JOIN steady_totals t ON (e.host, e.rank, e.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
