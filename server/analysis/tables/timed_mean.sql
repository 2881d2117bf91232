-- A long launch counts for more than a short one.
-- uses: ratio_of
CREATE MACRO timed_mean(figure, duration) AS coalesce(ratio_of(figure * duration, duration), avg(figure))
