-- Each rank's GPU with the ends of its work, its idle time, and the unions of its work, kernels, computation and
-- communication.
-- uses: derived.gpu_sums
CREATE TABLE gpu_time AS
SELECT host, rank, device, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
       sum(COLUMNS(['idle_ns', 'busy_ns', 'kernels_ns', 'compute_ns', 'communication_ns', 'added_to_device_ns']))::BIGINT
FROM derived.gpu_time GROUP BY host, rank, device HAVING count(start_ns) > 0
