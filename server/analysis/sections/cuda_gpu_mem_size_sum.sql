-- title: cuda_gpu_mem_size_sum
-- answers: As in `nsys stats`: bytes by kind of copy
-- manual: nsys-reports.md
-- empty: no copy or memset was recorded
-- uses: nsys_transfers
SELECT
  nsys_megabytes(size_total) AS "Total (MB)",
  count AS "Count",
  nsys_megabytes(size_mean) AS "Avg (MB)",
  nsys_megabytes(size_median) AS "Med (MB)",
  nsys_megabytes(size_min) AS "Min (MB)",
  nsys_megabytes(size_max) AS "Max (MB)",
  nsys_megabytes(coalesce(size_stddev, 0)) AS "StdDev (MB)",
  name AS "Operation"
FROM nsys_transfers
ORDER BY size_total DESC NULLS LAST, name
