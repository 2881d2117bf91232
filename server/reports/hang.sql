-- One row if a collective never finished: who was in it, and who never reached it.
SELECT hang_at AS collective,
       (SELECT min(operation) FROM matched_collectives WHERE unfinished AND position = hang_at) AS operation,
       string_agg(member, ', ' ORDER BY rank, device) FILTER (state = 'waiting') AS waiting,
       string_agg(member, ', ' ORDER BY rank, device) FILTER (state = 'missing') AS missing,
       string_agg(member, ', ' ORDER BY rank, device) FILTER (state = 'not recorded') AS not_recorded
FROM (SELECT *, coalesce(rank::VARCHAR, 'GPU ' || device) AS member FROM rank_progress)
WHERE hang_at IS NOT NULL
GROUP BY hang_at
