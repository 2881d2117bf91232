-- What is compared. A range is measured twice: by its own length, and by the GPU work that its thread launched in it.
-- uses: derived.comparison
CREATE TABLE diff_names AS
WITH names AS (SELECT DISTINCT id, kind, name FROM derived.compared_names)
SELECT *, hash(kind, name) AS key
FROM (SELECT id, if(kind = 'range', 'host', kind) AS kind, name FROM names
      UNION ALL
      SELECT id, 'gpu', name FROM names WHERE kind = 'range' AND id IN (SELECT id FROM derived.compared_cells WHERE gpu_ns > 0));

-- In a small session a cell is one call. In a large one, it has those of a size that are near in time.
CREATE VIEW diff_cells AS
SELECT side = 'base' AS is_base, key, size, start_ns, of_process, calls, if(kind = 'gpu', gpu_ns, ns) AS ns
FROM derived.compared_cells JOIN diff_names USING (id) JOIN diff_sides USING (session)
