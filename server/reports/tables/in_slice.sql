-- engine/sliced_tables.cc narrows this, while it makes a table of a large session.
CREATE MACRO in_slice(x) AS true
