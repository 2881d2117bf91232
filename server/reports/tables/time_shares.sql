-- Where each GPU's time went, from the rows of a sweep.
CREATE MACRO time_shares(swept) AS TABLE
WITH sums AS (
  SELECT host, rank, device, min(if(kind = 'pause', NULL, start_ns)) AS start_ns,
         max(if(kind = 'pause', NULL, end_ns)) AS last_ns, sum(gap_ns)::BIGINT AS idle_ns,
         sum(busy_ns)::BIGINT AS busy_ns, sum(kernels_ns)::BIGINT AS kernels_ns,
         sum(compute_ns)::BIGINT AS compute_ns, sum(communication_ns)::BIGINT AS communication_ns
  FROM query_table(swept)
  GROUP BY host, rank, device
)
SELECT host, rank, device, last_ns - start_ns AS span_ns, idle_ns, compute_ns, communication_ns,
       compute_ns + communication_ns - kernels_ns AS overlap_ns, busy_ns - kernels_ns AS copies_ns,
       greatest(0, last_ns - start_ns - busy_ns - idle_ns) AS excluded_ns, start_ns
FROM sums
WHERE start_ns IS NOT NULL
