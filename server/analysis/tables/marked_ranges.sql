-- The finished ranges that have a label of `step_markers`.
-- uses: derived.marked_ranges
CREATE VIEW marked_ranges AS FROM derived.marked_ranges
