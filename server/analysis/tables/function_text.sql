-- A function's name without its parameters, and cut short. Python's built-in functions lose their wrapping.
-- uses: brief
CREATE MACRO function_text(name) AS
brief(regexp_replace(name, '^<built-in \w+ (\w+).*|^void |\(anonymous namespace\)::|([\w>])\(.*', '\1\2', 'g'))
