-- All that the chosen call launched, of which `places` may list only the first.
SELECT count(*) AS count, min(start_ns) AS from_ns, max(start_ns + greatest(0, drawn_ns)) AS until_ns
FROM partners WHERE relation = 'work' HAVING count(*) > 0
