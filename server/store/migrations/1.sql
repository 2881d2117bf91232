CREATE TABLE sessions (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  owner TEXT NOT NULL,
  command TEXT NOT NULL,
  origin_ns INTEGER NOT NULL,
  position INTEGER NOT NULL UNIQUE,  -- in the order of arrival, which no host's clock can upset
  launch BLOB NOT NULL               -- kernwire.v1.LaunchRequest
);

CREATE TABLE tags (
  session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (session, key)
);

CREATE TABLE sources (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
  position INTEGER NOT NULL,
  host TEXT NOT NULL,
  creator TEXT NOT NULL,
  header BLOB,  -- kernwire.v1.SourceHeader
  sealed_sequence INTEGER NOT NULL DEFAULT 0,
  sealed_kernels INTEGER NOT NULL DEFAULT 0,
  source_end BLOB,  -- kernwire.v1.SourceEnd
  UNIQUE (session, position)
);

-- So that an agent that is still running does not bring a removed session back.
CREATE TABLE removed_sources (id TEXT PRIMARY KEY);

CREATE TABLE segment_files (
  source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
  segment INTEGER NOT NULL,
  last_sequence INTEGER NOT NULL,
  table_name TEXT NOT NULL,
  key TEXT NOT NULL,
  PRIMARY KEY (source, segment, table_name)
);

CREATE TABLE last_segment (id INTEGER NOT NULL);
INSERT INTO last_segment VALUES (0);

CREATE TABLE tokens (
  id TEXT PRIMARY KEY,
  secret_hash TEXT NOT NULL UNIQUE,
  role TEXT NOT NULL,
  user TEXT NOT NULL,
  created_at_ns INTEGER NOT NULL
);
