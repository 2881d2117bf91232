-- Communication kernels, whatever the filters, each with its collective's arguments where the trace has them.
-- One that overlaps the kernel before it on its stream begins when that one ends.
-- uses: chosen_calls, derived.communication_kernels, is_chosen
CREATE TABLE collective_calls AS
SELECT host, rank, device, stream, if(is_sampled, NULL, k.start_ns + overlapped_ns) AS start_ns, counted_ns AS duration_ns,
       is_chosen(rank, device, k.start_ns, name, k.process, k.correlation) AS chosen,
       group_name, group_ranks, sequence, bytes, operation,
       {'process': k.process, 'start_ns': k.start_ns, 'duration_ns': overlapped_ns + counted_ns} AS as_recorded
FROM derived.communication_kernels k
