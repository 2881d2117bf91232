-- answers: Which ranks are in a collective that never finished, and which never reached it?
-- manual: #ranks
-- empty: no unfinished collective was recorded. A job that is still running records one only when it ends:
--   use `kernwire cancel`, or see what is open now with `kernwire show`
-- default: 30
-- glance: all
-- uses: rank_progress, rank_reach
-- columns:
--   collective    id
--   operation     name
--   waiting       text
--   missing       text
--   not_recorded  text
WITH runs AS (
  SELECT hang_at, state, min(rank) AS first_rank, min(device) AS first_device,
         coalesce(min(rank) || if(max(rank) > min(rank), '-' || max(rank), ''), 'GPU ' || min(device)) AS members
  FROM (SELECT *, rank - dense_rank() OVER (PARTITION BY state ORDER BY rank) AS run FROM rank_progress)
  WHERE hang_at IS NOT NULL
  GROUP BY hang_at, state, run, if(rank IS NULL, device, NULL)
)
SELECT hang_at AS collective,
       (SELECT min(stuck_in) FROM rank_reach WHERE stuck_at = hang_at) AS operation,
       string_agg(members, ', ' ORDER BY first_rank, first_device) FILTER (state = 'waiting') AS waiting,
       string_agg(members, ', ' ORDER BY first_rank, first_device) FILTER (state = 'missing') AS missing,
       string_agg(members, ', ' ORDER BY first_rank, first_device) FILTER (state = 'not recorded') AS not_recorded,
       'order of kernels' AS inferred_from
FROM runs
GROUP BY hang_at
