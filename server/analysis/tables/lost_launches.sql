-- For each imported session, the launches that have no record from the GPU: `lost` in mid-run, and `lost_at_end` after
-- their process's last kernel. A live run's agent counts those itself.
-- uses: derived.launch_losses
CREATE TABLE lost_launches AS
SELECT session, sum(launches) AS launches, sum(lost) AS lost, sum(lost_at_end) AS lost_at_end,
       sum(lost) > greatest(2, sum(launches) / 100) AS has_lost_many
FROM derived.launch_losses GROUP BY session
