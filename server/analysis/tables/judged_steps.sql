-- The steps that pass the filters. An outlier is off its process's median by over a tenth, and by over
-- three robust standard deviations.
-- uses: steps
CREATE VIEW judged_steps AS
SELECT *, median(duration_ns) OVER alike AS median_ns,
       count(*) OVER alike >= 3
         AND abs(duration_ns - median_ns) > greatest(0.1 * median_ns, 4.5 * mad(duration_ns) OVER alike) AS outlier
FROM steps JOIN (SELECT process, rank FROM processes) USING (process)
WHERE start_ns BETWEEN coalesce(getvariable('from_ns'), start_ns) AND coalesce(getvariable('until_ns'), start_ns)
WINDOW alike AS (PARTITION BY process)
