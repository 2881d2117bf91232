-- uses: counted_work, launch_calls
CREATE TABLE stack_times AS
SELECT process, rank, launch_stack AS stack, if(kind IN ('compute', 'communication'), name, NULL) AS kernel,
       count(*) AS launches, sum(counted_ns) AS gpu_ns
FROM counted_work LEFT JOIN launch_calls USING (session, process, correlation)
WHERE NOT is_repeat GROUP BY ALL
