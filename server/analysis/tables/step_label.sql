-- What the names of one loop's iterations share: a range's label, with * for its batch sizes and other numbers.
-- A numbered part of a model is no iteration, and keeps its number.
-- uses: range_label
CREATE MACRO step_label(name) AS CASE
  WHEN name LIKE 'step[%' THEN 'step[*]'
  WHEN regexp_matches(name, '(?i)(layer|block|stage|phase|part|expert|head|level|conv|fc)[ _:#=\[(-]*\d|[a-z]\.\d')
    THEN range_label(name)
  ELSE regexp_replace(range_label(name), '\d+', '*', 'g')
END
