-- What each kernel's measured launches say together.
-- uses: measured_launches, ratio_of, timed_mean
CREATE TABLE measured_kernels AS
SELECT name, count(*) AS launches, sum(duration_ns) AS total_ns, try_cast(avg(duration_ns) AS BIGINT) AS mean_ns,
  timed_mean(COLUMNS(['dram', 'l2', 'l1', 'sm', 'issue', 'tensor', 'sms_active', 'achieved', 'lanes']), duration_ns),
  ratio_of(divergent, branches) AS divergent_share,
  coalesce(ratio_of(list_sum([load_used * load_sectors, store_used * store_sectors]),
                    list_sum([0 * load_used + load_sectors, 0 * store_used + store_sectors])),
           timed_mean(least(load_used, store_used), duration_ns)) AS sector_used,
  ratio_of(list_sum([load_sectors + 0 * load_requests, store_sectors + 0 * store_requests]),
           list_sum([load_requests + 0 * load_sectors, store_requests + 0 * store_sectors])) AS sectors_per_request,
  ratio_of(load_lines, load_requests) AS lines_per_request,
  ratio_of(incoherent, transactions) AS incoherent_share,
  count(coalesce(load_used, load_sectors, load_lines, transactions)) > 0 AS saw_accesses,
  ratio_of(conflicts, shared_passes) AS conflict_share,
  ratio_of(conflicts, instructions) AS conflicts_per_instruction,
  avg(conflicts) AS conflicts,
  avg(list_sum([single_flops, double_flops, half_flops, tensor_flops])) FILTER (NOT lacks_flops) AS flops
FROM measured_launches
GROUP BY name
