-- The insides of the 30 parts that advice/gpu_time_util.sql judges. Gaps that lie within one can be summed without
-- changing the rule's result. A GPU that has pauses gets no parts, and a large session does not use them.
-- uses: gpu_users, pauses, steady_totals
SELECT session, process, u.device, t.start_ns + (part * ((t.end_ns - t.start_ns) / 30))::BIGINT + 1000,
       t.start_ns + ((part + 1) * ((t.end_ns - t.start_ns) / 30))::BIGINT - 1000, part
FROM steady_totals t
JOIN gpu_users u ON (u.host, u.rank, u.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
ANTI JOIN pauses p ON (p.host, p.rank, p.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
CROSS JOIN range(30) parts(part)
WHERE t.end_ns - t.start_ns >= 30 * 2000000
