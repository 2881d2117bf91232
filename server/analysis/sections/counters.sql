-- answers: What limits each kernel?
-- manual: #counters
-- empty: no counter was recorded. `kernwire run --counters` collects them
-- needs: counters
-- default: 40
-- default_if: overview_has_counters
-- glance: 8
-- see_also: counter_values, roofline, occupancy
-- uses: measured_kernels, measured_labels, percent_text
-- columns:
--   limited_by           text
--   mean_ns?             duration
--   launches             count
--   memory_share?        share     Memory
--   compute_share?       share     Compute
--   achieved_occupancy?  share     Occupancy
--   label                name      Kernel
--
-- What limits each measured kernel. A unit is a limit from 60% of its peak. A wasteful pattern comes
-- first, unless a unit that it does not load is the limit. docs/reports.md has the thresholds.
WITH signs AS (
  SELECT *, greatest(dram, l2, l1) AS memory, greatest(sm, issue, tensor) AS compute,
    coalesce(memory >= 0.6 AND memory >= coalesce(compute, 0), false) AS is_memory,
    coalesce(compute >= 0.6 AND NOT is_memory, false) AS is_compute,
    -- Threads that all read one word use little of a sector, and waste nothing.
    coalesce(sector_used <= 0.5 AND coalesce(sectors_per_request > 4, true), sectors_per_request > 16,
             incoherent_share >= 0.5, lines_per_request > 4, false) AS is_uncoalesced,
    coalesce(conflict_share >= 0.3, conflicts_per_instruction >= 0.2, false) AS has_conflicts,
    coalesce(lanes <= 24, divergent_share >= 0.2, false) AS diverges
  FROM measured_kernels
), judged AS (
  SELECT *, CASE
      WHEN is_uncoalesced AND NOT is_compute THEN 'uncoalesced access'
      WHEN has_conflicts AND NOT is_compute AND coalesce(dram < 0.6, true) THEN 'bank conflicts'
      WHEN diverges AND NOT is_memory THEN 'divergence'
      WHEN is_memory THEN 'memory'
      WHEN is_compute THEN 'compute'
      WHEN memory + compute IS NOT NULL THEN 'latency'
      ELSE 'unknown' END AS limited_by,
    CASE memory WHEN dram THEN 'DRAM' WHEN l2 THEN 'L2 cache' ELSE 'L1 cache and shared memory' END AS memory_unit,
    CASE compute WHEN tensor THEN 'tensor cores' WHEN issue THEN 'issue slots' ELSE 'busiest pipeline' END AS compute_unit
  FROM signs
), worded AS (
  SELECT *,
    concat_ws(' ', format('Memory ({}) ran at {} of its peak.', memory_unit, percent_text(memory)),
              format('Compute ({}) ran at {}{}.', compute_unit, percent_text(compute),
                     if(memory IS NULL, ' of its peak', ''))) AS load_text,
    coalesce(format('Global accesses used {} of the bytes that they moved{}.', percent_text(sector_used),
                    concat(format(', in {:.1f} sectors a request', sectors_per_request))),
             format('A global request took {:.1f} sectors.', sectors_per_request),
             format('{} of global transactions were uncoalesced.', percent_text(incoherent_share)),
             format('A global load took {:.1f} cache lines.', lines_per_request)) AS access_text,
    coalesce(format('{} of shared memory''s passes were repeats for bank conflicts.', percent_text(conflict_share)),
             format('There were {:.2f} bank conflicts for each instruction.', conflicts_per_instruction),
             format('A launch had {:.0f} bank conflicts.', conflicts)) AS conflict_text,
    nullif(concat_ws(' ', format('An instruction ran on {:.1f} of a warp''s 32 threads.', lanes),
                     format('{} of branches diverged.', percent_text(divergent_share))), '') AS branch_text,
    nullif(concat_ws(' ', format('The SMs had work for {} of the time.', percent_text(sms_active)),
                     format('Achieved occupancy was {}.', percent_text(achieved))), '') AS latency_text
  FROM judged
)
SELECT limited_by, launches, mean_ns, memory AS memory_share, compute AS compute_share, achieved AS achieved_occupancy,
  coalesce(nullif(trim(CASE limited_by
    WHEN 'unknown' THEN concat_ws(' ', load_text, access_text, conflict_text, branch_text, latency_text,
                                  format('A launch did {:,} floating-point operations.', try_cast(flops AS BIGINT)))
    WHEN 'latency' THEN concat_ws(' ', load_text, latency_text,
      format('It may instead be limited by {}, which this run did not measure.', nullif(concat_ws(' or ',
        if(l1 IS NULL, 'the L1 cache', NULL), if(sm IS NULL, 'a slow pipeline such as double precision', NULL)), '')))
    WHEN 'uncoalesced access' THEN concat_ws(' ', access_text, load_text)
    WHEN 'bank conflicts' THEN concat_ws(' ', conflict_text, load_text)
    WHEN 'divergence' THEN concat_ws(' ', branch_text, load_text)
    ELSE load_text END), ''), 'None of its counters tells how busy memory or compute was.')
  || concat(if(is_uncoalesced AND limited_by <> 'uncoalesced access', ' Also uncoalesced access: ' || access_text, NULL),
            if(has_conflicts AND limited_by <> 'bank conflicts', ' Also bank conflicts: ' || conflict_text, NULL),
            if(diverges AND limited_by <> 'divergence', ' Also divergence: ' || branch_text, NULL)) AS evidence,
  CASE limited_by
    WHEN 'uncoalesced access' THEN 'Have neighbouring threads use neighbouring addresses: a structure of arrays, or a '
                                   'transpose through shared memory.'
    WHEN 'bank conflicts' THEN 'Pad the rows of shared arrays by one word, or swizzle their indexes.'
    WHEN 'divergence' THEN 'Give a warp''s threads the same path: sort the work by branch, and use whole warps in a block.'
    WHEN 'memory' THEN if(memory = dram, 'Move fewer bytes: fuse it with its neighbours, use narrower types, or reuse tiles.',
                          'Keep more in registers or shared memory, and load wider vectors.')
    WHEN 'compute' THEN if(compute = tensor, 'It keeps the tensor cores busy. Only less work or a narrower type will help.',
                           'Do less arithmetic: use tensor cores, lower precision, or cheaper functions.')
    WHEN 'latency' THEN CASE
      WHEN mean_ns < 5000 THEN 'It is too short to fill the GPU. Fuse it with its neighbours, or give it more work.'
      WHEN sms_active < 0.6 THEN 'Launch more blocks, or even out their work, so that no SM stands idle.'
      WHEN achieved < 0.5 THEN 'Put more warps on each SM (--section occupancy), or more independent loads in each thread.'
      ELSE 'Give each thread more independent loads, and use fewer barriers and atomics.' END
  END AS fix,
  -- The sets that could change the verdict.
  nullif(CASE
    WHEN memory + compute IS NULL AND NOT (is_memory OR is_compute) THEN 'overview'
    WHEN limited_by IN ('memory', 'latency') THEN concat_ws(',',
      if(NOT saw_accesses OR conflicts IS NULL, 'memory', NULL),
      if(limited_by = 'latency' AND coalesce(lanes, divergent_share) IS NULL, 'branching', NULL),
      if(limited_by = 'latency' AND sm IS NULL, 'roofline', NULL))
    WHEN limited_by = 'compute' AND coalesce(lanes, divergent_share) IS NULL THEN 'branching' END, '') AS collect,
  label, name
FROM worded JOIN measured_labels USING (name)
ORDER BY total_ns DESC NULLS LAST, flops DESC NULLS LAST, name
