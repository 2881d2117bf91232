-- How many chosen records of GPU work each process has, by GPU and name.
-- uses: derived.census
CREATE VIEW work_names AS FROM derived.work_names
