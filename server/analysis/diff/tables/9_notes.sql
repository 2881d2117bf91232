-- `hole` is what the records themselves show to be missing.
-- uses: derived.census, incomplete_notes, kernel_labels, lost_launches, recorded_spans, sampled_processes
-- uses: time_text, work_names
CREATE TABLE diff_runs AS
WITH step_counts AS (
  SELECT side, count(DISTINCT step) AS steps, count(DISTINCT step) FILTER (step > last_step) AS empty_steps
  FROM diff_steps
  LEFT JOIN (SELECT side, max(step) AS last_step FROM diff_step_totals WHERE name = 'compute' GROUP BY side) USING (side)
  GROUP BY side
), kernel_counts AS (
  SELECT session, sum(records) AS kernels, sum(untimed) AS untimed FROM work_names WHERE is_kernel GROUP BY session
)
SELECT side, session, name, command, state, coalesce(exit_code, 0) AS status, duration_ns,
       coalesce(steps, 0) AS step_count,
       (SELECT coalesce(sum(if(side = 'base', base_calls, new_calls)), 0) FROM diff_named WHERE is_kernel) AS kernel_count,
       (SELECT sum(records) FROM losses l WHERE l.session = d.session) AS dropped,
       (SELECT min(code) FROM incomplete_notes n WHERE n.session = d.session AND code <> 'launches_failed') AS damage,
       session IN (SELECT session FROM derived.calling_threads WHERE failed_launches > 0
                   UNION ALL SELECT session FROM incomplete_notes WHERE code = 'launches_failed') AS launches_failed,
       -- A trace may stop before its last step's kernels have run.
       CASE WHEN empty_steps >= 2 THEN format('its last {} steps have no kernels', empty_steps)
            WHEN lost_at_end > greatest(10, 0.02 * launches, coalesce(1.5 * launches / steps, 0.1 * launches))
              THEN format('its last {} launches have no kernel records', lost_at_end)
            WHEN has_lost_many THEN format('{} of its launches have no kernel records', lost)
            WHEN untimed > greatest(1, 0.01 * kernels) THEN format('{} of its kernels have no valid times', untimed)
       END AS hole,
       (SELECT span_ns FROM recorded_spans r WHERE r.session = d.session) AS span_ns,
       EXISTS (FROM sampled_processes p WHERE p.session = d.session) AS is_sampled,
       gpu_count, gpu_names
FROM diff_sides d JOIN sessions USING (session)
LEFT JOIN step_counts USING (side) LEFT JOIN kernel_counts USING (session) LEFT JOIN lost_launches USING (session)
LEFT JOIN (SELECT session, count(*) AS gpu_count, string_agg(DISTINCT name, ', ' ORDER BY name) AS gpu_names
           FROM (SELECT DISTINCT session, host, device FROM work_names WHERE is_kernel) LEFT JOIN devices USING (session, host, device)
           GROUP BY session) USING (session);

-- An error makes the comparison inconclusive.
CREATE TABLE diff_notes AS
WITH both_runs AS (
  SELECT a, b, basis, fail_over, common, added, b.span_ns - a.span_ns - greatest(0, more_work_ns) AS more_idle_ns
  FROM (FROM diff_runs WHERE side = 'base') a, (FROM diff_runs WHERE side = 'new') b, diff_basis, diff_gate,
       (SELECT greatest(sum(base_total) FILTER (is_common) / sum(base_total),
                        sum(new_total) FILTER (is_common) / sum(new_total), 0) AS common
        FROM diff_named WHERE is_kernel),
       (SELECT sum(new_total) FILTER (NOT is_common) / sum(new_total) AS added
        FROM diff_named WHERE kind NOT IN ('host', 'gpu')),
       (SELECT coalesce(sum(new_ns), 0) - coalesce(sum(base_ns), 0) AS more_work_ns FROM diff_totals)
), found AS (
  SELECT unnest([
    if(kernel_count = 0, ('error', 'no_kernels', format(
      'The {} session has no timed kernels. `kernwire show {}` tells why.', side, session)), NULL),
    if(state IN ('running', 'interrupted'), ('error', 'not_finished', format(
      'The {} session is {}. Compare runs that have ended.', side, state)), NULL),
    if(launches_failed, ('error', 'launches_failed', format(
      'Some launches failed in the {} session, so it did not do all of its work. `kernwire show {}` tells more.',
      side, session)), NULL),
    CASE WHEN kernel_count = 0 THEN NULL
         WHEN dropped > 0 OR damage IS NOT NULL THEN ('error', 'records_missing', format(
           'The {} session lacks some of its records{}, so its times are too low. `kernwire show {}` tells why.',
           side, coalesce(' (' || damage || ')', ''), session))
         WHEN hole IS NOT NULL AND NOT is_sampled AND launches_failed IS NOT true THEN ('error', 'records_missing', format(
           'The {} session lacks some of its records, so its times are too low: {}. Record it again.', side, hole))
    END]) AS note
  FROM diff_runs
  UNION ALL
  SELECT unnest([
    if(a.status <> b.status, ('error', 'different_endings', format(
      'The base ended with status {} and the new run with {}, so they did different work.', a.status, b.status)), NULL),
    if(a.status = b.status AND (a.state = 'cancelled') <> (b.state = 'cancelled') AND a.status = 0,
      ('error', 'different_endings', format('Only the {} run was cancelled, so they did different work.',
                                            if(a.state = 'cancelled', 'base', 'new'))), NULL),
    if(a.is_sampled <> b.is_sampled, ('error', 'counter_run', format(
      'Only the {} run measured counters, so its kernels are a sample, timed in another way. Run both with '
      || '--counters, or both without.', if(a.is_sampled, 'base', 'new'))), NULL),
    if(a.is_sampled AND b.is_sampled, (if(fail_over IS NULL, 'warning', 'error'), 'counter_run',
      'Both runs measured counters, so only their sampled launches are compared, and not the programs'' time. '
      || 'For that, and for --fail-over, run without --counters.'), NULL),
    if(a.gpu_names <> b.gpu_names OR a.gpu_count <> b.gpu_count, ('error', 'different_gpus', format(
      'The base ran on {} × {} and the new run on {} × {}. Run both on the same GPUs.',
      a.gpu_count, coalesce(a.gpu_names, 'GPU'), b.gpu_count, coalesce(b.gpu_names, 'GPU'))), NULL),
    if(a.kernel_count > 0 AND b.kernel_count > 0 AND common < 0.5, ('error', 'different_programs', format(
      'The kernels that the runs share take at most {:.0f}% of either run''s kernel time. Check that they are '
      || 'runs of one program.', 100 * common)), NULL),
    if(basis = 'run' AND more_idle_ns > greatest(0.2 * a.span_ns, 10e6),
      (if(more_idle_ns > greatest(a.span_ns, 100e6), 'error', 'warning'), 'more_idle', format(
      'From its first GPU work to its last, the base took {} and the new run {}, and extra GPU work does not explain the difference. '
      || 'Without steps, it can''t be told from noise. Run with --pytorch, or put an NVTX range named `step` '
      || 'around each iteration.', time_text(a.span_ns), time_text(b.span_ns))), NULL),
    if(basis = 'base run' AND NOT (a.is_sampled OR b.is_sampled), (if(added > coalesce(fail_over, 1), 'error', 'warning'), 'different_lengths',
      'The runs made different numbers of calls and have no steps, so only the time per call is compared'
      || coalesce(format(', which leaves out new work with {:.0f}% of the time', 100 * added), '')
      || '. Run with --pytorch, or put an NVTX range named `step` around each iteration.'), NULL)])
  FROM both_runs
  UNION ALL
  SELECT (if(fail_over IS NULL, 'warning', 'error'), 'kernel_gone', format(
    'Kernel {}{} had {:.0f}% of the base''s kernel time, and the new run has nothing in {} place. If that is meant, '
    || 'make the new run the base.', arg_max(left(label, 80), share),
    if(count(*) > 1, format(' and {} more', count(*) - 1), ''), 100 * sum(share), if(count(*) > 1, 'their', 'its')))
  FROM diff_gone JOIN (SELECT name, label FROM kernel_labels) USING (name), diff_gate
  WHERE EXISTS (FROM diff_runs WHERE side = 'new' AND kernel_count > 0)
  GROUP BY fail_over
)
SELECT note[1] AS severity, note[2] AS code, note[3] AS message FROM found WHERE note IS NOT NULL
