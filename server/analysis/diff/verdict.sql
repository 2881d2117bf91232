-- `verdict` says what happened, and `gate` whether that is over the limit. Both go by the totals and the
-- major kernels. A kernel that took over others' work is not held against a run whose total is faster.
-- uses: kernel_labels
WITH judged AS MATERIALIZED (
  SELECT *, format('{} is {}', if(kind = 'total', name, 'kernel ' || left(label, 80)),
                   if(change IS NULL, verdict, format('{:.1f}% {} per {}', 100 * abs(change),
                                                      if(change > 0, 'slower', 'faster'), per))) AS finding,
         -- A kind of work that the base lacks is set against all of the base's.
         kind = 'total' AND is_added AND name <> 'step time'
           AND new_ns > greatest(fail_over, 0.02) * base_work_ns AS is_new_cost,
         change > coalesce(fail_over, 0) OR is_new_cost AS is_over, verdict = 'slower' OR is_new_cost AS is_slower,
         (kind = 'total', name = 'step time', abs(effect_ns)) AS weight,
         -- A slowdown over the limit could hide in such noise, even in a run that seems faster by chance.
         -- No noise is under a limit of 0, or under 2%.
         if(kind = 'total' AND name IN ('step time', 'compute time') AND fail_over > 0
              AND noise > greatest(fail_over, 0.02) AND change > -2 * noise,
            format('the noise of {} is ±{:.1f}%, which is above the limit', name, 100 * noise), NULL) AS too_noisy,
         too_noisy IS NOT NULL OR verdict = 'unsure' AND is_over AS is_in_doubt,
         -- Noise falls with the root of a run's length, and must get under the limit, or with no limit, under the
         -- change. It is only an estimate, so the aim is a quarter lower.
         (diff_t(alarm_chance, greatest(freedom, 30))
            / (0.75 * greatest(0.02, if(fail_over > 0, fail_over, abs(change))))) ** 2 AS length_factor
  FROM diff_rows LEFT JOIN (SELECT name, label FROM kernel_labels) USING (name), diff_gate,
       (SELECT sum(base_ns) AS base_work_ns FROM diff_totals WHERE name <> 'step')
  WHERE is_gated
    AND (kind = 'total' OR NOT EXISTS (FROM diff_rows WHERE kind = 'total' AND name = 'compute time' AND verdict = 'faster'))
  UNION ALL BY NAME
  SELECT verdict, format('{} is {:.1f}% slower per step, since {} of {} steps after warm-up {} slow', name, 100 * change,
                         slow_steps, new_steps, if(slow_steps = 1, 'is', 'are')) AS finding,
         change > coalesce(fail_over, 0) AS is_over, verdict = 'slower' AS is_slower,
         (true, name = 'step time', new_ns - base_ns) AS weight
  FROM diff_tails, diff_gate
), reasons AS (
  SELECT arg_max(finding, weight) FILTER (is_slower AND is_over) AS too_slow,
         arg_max(finding, weight) FILTER (is_slower) AS slower,
         arg_max(finding, weight) FILTER (verdict = 'faster') AS faster,
         ceil(max(length_factor * deviation ** 2) FILTER (is_in_doubt)) AS enough_steps,
         ceil(max(length_factor * spread ** 2) FILTER (is_in_doubt AND deviation IS NULL)) AS enough_times,
         coalesce(arg_max(finding || ', which may be noise', weight) FILTER (verdict = 'unsure' AND is_over),
                  if(count(noise) = 0, 'there are too few calls to tell change from noise', NULL),
                  arg_max(too_noisy, weight)) AS noise_doubt,
         (SELECT rtrim(message, '.') FROM diff_notes WHERE severity = 'error' AND code <> 'kernel_gone'
          ORDER BY code <> 'launches_failed', code IN ('different_lengths', 'more_idle'), code LIKE 'different%', message
          LIMIT 1) AS fault
  FROM judged
), doubts AS (
  SELECT gone, coalesce(gone, noise_doubt || '. ' || CASE
           WHEN enough_steps IS NULL AND enough_times IS NULL THEN 'Record more steps or calls'
           WHEN step_count = 0 THEN format('About {:.0f} times as many calls should settle it', greatest(2, enough_times))
           ELSE format('About {:.0f} steps in each run should settle it',
                       greatest(enough_steps, enough_times * step_count, ceil(1.25 * step_count), 10)) END) AS doubt
  FROM reasons, diff_length,
       (SELECT min(rtrim(message, '.')) AS gone FROM diff_notes WHERE severity = 'error' AND code = 'kernel_gone')
)
SELECT
  CASE WHEN fault IS NOT NULL THEN 'inconclusive' WHEN slower IS NOT NULL THEN 'slower'
       WHEN faster IS NOT NULL AND gone IS NULL THEN 'faster'
       WHEN doubt IS NOT NULL THEN 'inconclusive' ELSE 'unchanged' END AS verdict,
  CASE WHEN fail_over IS NULL THEN NULL WHEN fault IS NOT NULL THEN 'inconclusive'
       WHEN too_slow IS NOT NULL THEN 'regression' WHEN doubt IS NOT NULL THEN 'inconclusive' ELSE 'pass' END AS gate,
  fail_over,
  coalesce(fault, if(fail_over IS NULL, NULL, coalesce(too_slow, doubt)), slower, faster, doubt,
           'no total and no major kernel changed beyond noise') || '.' AS reason,
  a.session AS base_session, a.name AS base_name, a.command AS base_command, a.duration_ns AS base_duration_ns,
  a.step_count AS base_steps, a.kernel_count AS base_kernels,
  b.session AS new_session, b.name AS new_name, b.command AS new_command, b.duration_ns AS new_duration_ns,
  b.step_count AS new_steps, b.kernel_count AS new_kernels
FROM reasons, doubts, diff_gate, (FROM diff_runs WHERE side = 'base') a, (FROM diff_runs WHERE side = 'new') b
