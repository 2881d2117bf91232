-- Asynchronous copies to or from the host that no kernel overlapped. Blocking ones have their own rules.
-- uses: counted, derived.kernel_evidence, steady_totals, time_text
WITH exposed AS (
  SELECT host, rank, device, sum(number) AS number, sum(bytes)::BIGINT AS bytes, sum(exposed_ns) AS exposed_ns,
         arg_max(start_ns, (max_ns, -start_ns)) AS start_ns
  FROM derived.exposed_copies GROUP BY ALL
)
SELECT e.rank, least(exposed_ns, busy_ns - kernels_ns) AS saving_ns, e.start_ns,
  format('{} between host and GPU moved {}, and no kernel ran for {} of their time.',
         counted(number, 'copy', 'copies'), coalesce(format_bytes(bytes), 'data'),
         time_text(least(exposed_ns, busy_ns - kernels_ns))) AS evidence,
  if(busy_ns - kernels_ns > compute_ns,
     'Copy less: keep data on the GPU, or send a smaller type. There is too little computation to overlap the copies with.',
     'Copy the next input on a second stream while this one is computed, or copy less.') AS fix
FROM exposed e JOIN steady_totals t ON (e.host, e.rank, e.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
