-- uses: backtrace_calls, sampled_processes
WITH calls AS MATERIALIZED (
  -- A runtime call may hold a driver call with the same correlation.
  SELECT session, process, correlation, thread, name, start_ns, duration_ns
  FROM api_calls SEMI JOIN kernels USING (session, process, correlation)
  ANTI JOIN sampled_processes USING (session, process)
  QUALIFY row_number() OVER (
    PARTITION BY session, process, correlation ORDER BY start_ns, duration_ns DESC) = 1
), launches AS (
  FROM calls
  UNION ALL BY NAME
  SELECT b.*, correlation, thread
  FROM backtrace_calls b ASOF JOIN calls c
    ON c.session = b.session AND c.process = b.process AND c.name = b.name AND b.start_ns <= c.start_ns
  WHERE c.start_ns <= b.start_ns + b.duration_ns
), phases AS (
  SELECT session, process, thread, device, a.name AS call_name, k.name AS kernel_name,
         greatest(a.duration_ns, k.start_ns - a.start_ns + k.duration_ns) AS either_ns,
         CASE WHEN k.duration_ns IS NOT NULL THEN either_ns END AS whole_ns,
         a.duration_ns AS call_ns,
         CASE WHEN k.start_ns - a.start_ns >= a.duration_ns
              THEN k.start_ns - a.start_ns - a.duration_ns END AS queue_ns,
         k.duration_ns AS kernel_ns
  FROM kernels k JOIN launches a USING (session, process, correlation)
), totals AS (
  SELECT session, process, thread, device, call_name, kernel_name, count(*) AS launched,
         count(queue_ns) AS queued, nsys_times(whole_ns) AS whole, nsys_times(call_ns) AS call,
         nsys_times(queue_ns) AS queue, nsys_times(kernel_ns) AS kernel
  FROM phases
  GROUP BY session, process, thread, device, call_name, kernel_name
)
SELECT
  pid AS "PID",
  thread AS "TID",
  device AS "DevId",
  launched AS "Count",
  queued AS "QCount",
  whole."Avg (ns)" AS "TAvg (ns)",
  whole."Med (ns)" AS "TMed (ns)",
  whole."Min (ns)" AS "TMin (ns)",
  whole."Max (ns)" AS "TMax (ns)",
  whole."StdDev (ns)" AS "TStdDev (ns)",
  call."Avg (ns)" AS "AAvg (ns)",
  call."Med (ns)" AS "AMed (ns)",
  call."Min (ns)" AS "AMin (ns)",
  call."Max (ns)" AS "AMax (ns)",
  call."StdDev (ns)" AS "AStdDev (ns)",
  queue."Avg (ns)" AS "QAvg (ns)",
  queue."Med (ns)" AS "QMed (ns)",
  queue."Min (ns)" AS "QMin (ns)",
  queue."Max (ns)" AS "QMax (ns)",
  queue."StdDev (ns)" AS "QStdDev (ns)",
  kernel."Avg (ns)" AS "KAvg (ns)",
  kernel."Med (ns)" AS "KMed (ns)",
  kernel."Min (ns)" AS "KMin (ns)",
  kernel."Max (ns)" AS "KMax (ns)",
  kernel."StdDev (ns)" AS "KStdDev (ns)",
  call_name AS "API Name",
  kernel_name AS "Kernel Name"
FROM totals LEFT JOIN processes USING (session, process)
ORDER BY "TAvg (ns)" DESC NULLS LAST, pid, thread, device, call_name, kernel_name
