-- The findings to show, each with its place in the code if stacks or samples tell it.
-- uses: finding_places, placed_findings, worst_findings
CREATE TABLE ranked_advice AS
SELECT f.* EXCLUDE (process, thread, kernel) REPLACE (concat_ws(' ', evidence, sentence) AS evidence), file, line, function
FROM worst_findings f LEFT JOIN finding_places USING (rule)
