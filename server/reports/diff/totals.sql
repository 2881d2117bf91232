SELECT name, verdict, change, noise, per, round(base_ns)::BIGINT AS base_ns, round(new_ns)::BIGINT AS new_ns
FROM diff_rows WHERE kind = 'total'
ORDER BY list_position(['step time', 'compute time', 'communication time', 'copy time'], name)
