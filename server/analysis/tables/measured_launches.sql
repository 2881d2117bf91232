-- The counters that the reports understand, with one row for each measured launch. Any may be NULL.
-- uses: chosen_calls, flops_in, sectors_in, used_share_in
CREATE TABLE measured_launches AS
WITH readings AS (
  SELECT process, launch, kernel, replace(metric, '.avg.pct_of_peak_sustained_elapsed', '%') AS key,
         min(correlation) AS correlation, max(value) FILTER (value BETWEEN 0 AND 1e30) AS value
  FROM counters WHERE metric IS NOT NULL GROUP BY ALL
), gathered AS (
  -- Legacy names that were collected on today's GPUs count 32-byte sectors.
  SELECT kernel AS name, process, min(correlation) AS correlation, map(list(key), list(value)) AS m,
         if(bool_or(key = 'gpu__time_duration.sum'), 1, NULL) AS in_sectors
  FROM readings GROUP BY process, launch, kernel
), timed AS (
  SELECT process, correlation, min(duration_ns) AS duration_ns
  FROM main.kernels SEMI JOIN gathered USING (process, correlation) GROUP BY ALL
)
SELECT name, try_cast(coalesce(m['gpu__time_duration.sum'], duration_ns) AS BIGINT) AS duration_ns,
  m['dram__throughput%'] / 100 AS dram,
  greatest(m['lts__throughput%'], m['lts__t_sectors%']) / 100 AS l2,
  m['l1tex__throughput%'] / 100 AS l1,
  m['sm__throughput%'] / 100 AS sm,
  m['sm__issue_active%'] / 100 AS issue,
  m['sm__pipe_tensor_cycles_active%'] / 100 AS tensor,
  coalesce(m['sm__cycles_active%'], m['sm_efficiency']) / 100 AS sms_active,
  coalesce(m['sm__warps_active.avg.pct_of_peak_sustained_active'] / 100, m['achieved_occupancy']) AS achieved,
  coalesce(m['smsp__thread_inst_executed_per_inst_executed.ratio'], 0.32 * m['warp_execution_efficiency']) AS lanes,
  coalesce(m['smsp__inst_executed.sum'], m['instructions'], m['inst_executed']) AS instructions,

  coalesce(m['smsp__sass_branch_targets.sum'], m['smsp__inst_executed_op_branch.sum'], m['branch']) AS branches,
  coalesce(m['smsp__sass_branch_targets_threads_divergent.sum'], m['divergent_branch']) AS divergent,

  -- Loads are judged apart from stores. A kernel with none of one kind has 0 for it.
  used_share_in(m, 'ld', in_sectors) AS load_used,
  used_share_in(m, 'st', in_sectors) AS store_used,
  coalesce(sectors_in(m, 'ld', in_sectors), in_sectors * (m['l1_global_load_hit'] + m['l1_global_load_miss'])) AS load_sectors,
  sectors_in(m, 'st', in_sectors) AS store_sectors,
  coalesce(m['l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum'], m['gld_request']) AS load_requests,
  coalesce(m['l1tex__t_requests_pipe_lsu_mem_global_op_st.sum'], m['gst_request']) AS store_requests,
  if(in_sectors IS NULL, m['l1_global_load_hit'] + m['l1_global_load_miss'], NULL) AS load_lines,
  list_sum([m['gld_incoherent'] + m['gld_coherent'], m['gst_incoherent'] + m['gst_coherent']]) AS transactions,
  list_sum([m['gld_incoherent'] + 0 * m['gld_coherent'], m['gst_incoherent'] + 0 * m['gst_coherent']]) AS incoherent,

  coalesce(m['l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum'], m['l1_shared_bank_conflict'], m['warp_serialize']) AS conflicts,
  coalesce(m['l1tex__data_pipe_lsu_wavefronts_mem_shared.sum'], conflicts + m['shared_load'] + m['shared_store']) AS shared_passes,

  coalesce(m['flop_count_sp'], flops_in(m, 'f')) AS single_flops,
  coalesce(m['flop_count_dp'], flops_in(m, 'd')) AS double_flops,
  coalesce(m['flop_count_hp'], 2 * flops_in(m, 'h')) AS half_flops,
  m['flop_count_tensor'] AS tensor_flops,
  m['peak_flops_sp'] AS single_peak, m['peak_flops_dp'] AS double_peak, m['peak_flops_hp'] AS half_peak,
  m['peak_flops_tensor'] AS tensor_peak, m['peak_dram_bytes_per_second'] AS dram_peak,
  -- Without a replay, a precision that was asked for may have no count. The others are then only a part of the work.
  m['launches_combined'] IS NOT NULL AND (
    (single_peak IS NOT NULL AND single_flops IS NULL) OR (double_peak IS NOT NULL AND double_flops IS NULL) OR
    (half_peak IS NOT NULL AND half_flops IS NULL) OR
    (tensor_peak IS NOT NULL AND tensor_flops IS NULL AND tensor IS DISTINCT FROM 0)) AS lacks_flops,
  coalesce(m['dram__bytes.sum'], m['dram__bytes_read.sum'] + m['dram__bytes_write.sum'],
           m['dram__bytes_op_read.sum'] + m['dram__bytes_op_write.sum'], m['dram_read_bytes'] + m['dram_write_bytes']) AS dram_bytes
FROM gathered LEFT JOIN timed USING (process, correlation)
