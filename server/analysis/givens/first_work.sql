-- Until each GPU's first work that the filters chose.
-- uses: gpu_users, work_extents
SELECT u.session, process, u.device, first_ns, e.start_ns, NULL::BIGINT
FROM gpu_users u LEFT JOIN work_extents e ON (u.host, u.rank, u.device) IS NOT DISTINCT FROM (e.host, e.rank, e.device)
