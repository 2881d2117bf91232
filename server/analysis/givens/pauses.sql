-- uses: gpu_users, pauses
SELECT session, process, p.device, p.start_ns, greatest(p.start_ns, p.end_ns), p.end_ns
FROM pauses p JOIN gpu_users u ON (u.host, u.rank, u.device) IS NOT DISTINCT FROM (p.host, p.rank, p.device)
