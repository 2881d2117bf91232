-- Such as "train.py:88 in train_step" or "solve in libsolver.so". An installed package keeps its folders.
-- uses: function_text
CREATE MACRO place_text(its_function, its_file, its_line, its_library) AS
CASE
  WHEN its_file IS NULL THEN concat_ws(' in ', coalesce(function_text(its_function), 'unnamed code'), its_library)
  ELSE concat(regexp_replace(its_file, '^.*-packages/|^/.*/', ''), ':' || its_line, ' in ' || function_text(its_function))
END
