-- What to change, by the most time that it could win. Findings may claim the same time.
FROM ranked_advice ORDER BY saving_ns DESC, rule
