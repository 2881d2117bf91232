CREATE VIEW rank_waits AS
SELECT host, rank, device, count(*) AS collectives, count(waited_ns) AS matched,
       sum(waited_ns)::BIGINT AS waited_ns, count(*) FILTER (delayed_ns > 0) AS times_last,
       sum(delayed_ns)::BIGINT AS delayed_others_ns, arg_max(start_ns, delayed_ns) AS worst_ns,
       if(count(sequence) = count(*), 'sequence numbers', 'order of kernels') AS matched_by
FROM matched_collectives
WHERE chosen
GROUP BY host, rank, device
