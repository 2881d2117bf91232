-- title: cuda_kern_exec_sum
-- answers: As in `nsys stats`: each kernel's launch, queue and run times
-- manual: nsys-reports.md
-- empty: no kernel was recorded with the call that launched it
-- uses: derived.launch_phases, nsys_times_of
--
-- nsys's summary of launches: the Total time, and its API, Queue and Kernel parts.
WITH totals AS (
  SELECT session, process, thread, device, call_name, kernel_name, launched, queue_count AS queued,
         nsys_times_of(whole_mean, whole_median, whole_min, whole_max, whole_stddev) AS whole,
         nsys_times_of(call_mean, call_median, call_min, call_max, call_stddev) AS call,
         nsys_times_of(queue_mean, queue_median, queue_min, queue_max, queue_stddev) AS queue,
         nsys_times_of(kernel_mean, kernel_median, kernel_min, kernel_max, kernel_stddev) AS kernel
  FROM derived.launch_phases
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
