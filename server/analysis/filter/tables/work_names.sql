-- uses: derived.chosen_work
CREATE VIEW work_names AS FROM derived.chosen_names
