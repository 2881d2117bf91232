-- The stretches in which a GPU ran nothing, each with the work that ended it.
CREATE TABLE gaps AS
SELECT process, host, rank, device, in_graph, idle_from_ns, gap_ns, cause, host_range, host_call
FROM with_causes('timeline')
