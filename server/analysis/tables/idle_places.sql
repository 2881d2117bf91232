-- For each row of the section `idle`, where most of the late thread's CPU samples were.
-- uses: idle_samples, stack_sites
CREATE VIEW idle_places AS
SELECT cause, call, range, place, file, line, function, sum(samples) AS place_samples,
       sum(sum(samples)) OVER (PARTITION BY cause, call, range) AS samples
FROM idle_samples LEFT JOIN stack_sites('idle_samples') USING (process, stack)
GROUP BY cause, call, range, place, file, line, function
QUALIFY row_number() OVER (PARTITION BY cause, call, range ORDER BY place IS NULL, place_samples DESC, place, file) = 1
