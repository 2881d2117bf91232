-- Where each GPU's time went.
-- uses: gpu_time
CREATE VIEW gpu_totals AS
SELECT host, rank, device, end_ns - start_ns AS span_ns, idle_ns, compute_ns, communication_ns,
       compute_ns + communication_ns - kernels_ns AS overlap_ns, busy_ns - kernels_ns AS copies_ns,
       greatest(0, end_ns - start_ns - busy_ns - idle_ns) AS excluded_ns, start_ns
FROM gpu_time
