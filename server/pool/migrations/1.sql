-- The tables of server/store/migrations, with the same columns in the same order.

CREATE TABLE sessions (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  owner TEXT NOT NULL,
  command TEXT NOT NULL,
  origin_ns BIGINT NOT NULL,
  position BIGINT NOT NULL UNIQUE,
  launch BYTEA NOT NULL,
  job TEXT NOT NULL,
  is_private BIGINT NOT NULL
);
CREATE INDEX sessions_by_job ON sessions (owner, job);

CREATE TABLE tags (
  session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (session, key)
);

CREATE TABLE sources (
  key BIGSERIAL PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
  position BIGINT NOT NULL,
  host TEXT NOT NULL,
  creator TEXT NOT NULL,
  header BYTEA,
  sealed_sequence BIGINT NOT NULL DEFAULT 0,
  sealed_kernels BIGINT NOT NULL DEFAULT 0,
  source_end BYTEA,
  launch TEXT NOT NULL,
  active_at_ns BIGINT NOT NULL,
  end_sequence BIGINT NOT NULL DEFAULT 0,
  clock BIGINT,
  kept_from_ns BIGINT,
  UNIQUE (session, position)
);
CREATE INDEX awaited_sources ON sources (launch) WHERE header IS NULL;

CREATE TABLE removed_sources (id TEXT PRIMARY KEY);

CREATE TABLE segment_files (
  source BIGINT NOT NULL,
  segment BIGINT NOT NULL,
  last_sequence BIGINT NOT NULL,
  table_name TEXT NOT NULL,
  key TEXT NOT NULL UNIQUE,
  bytes BIGINT,
  checksum BIGINT,
  sealed_at_ns BIGINT NOT NULL,
  until_ns BIGINT,
  kernels BIGINT NOT NULL,
  PRIMARY KEY (source, segment, table_name)
);

CREATE TABLE last_segment (id BIGINT NOT NULL);
INSERT INTO last_segment VALUES (0);

CREATE TABLE clock_knots (
  session TEXT NOT NULL,
  clock BIGINT NOT NULL,
  time_ns BIGINT NOT NULL,
  correction_ns BIGINT NOT NULL,
  error_ns BIGINT NOT NULL,
  PRIMARY KEY (session, clock, time_ns)
);

CREATE TABLE tokens (
  id TEXT PRIMARY KEY,
  secret_hash TEXT NOT NULL UNIQUE,
  role TEXT NOT NULL,
  "user" TEXT NOT NULL,
  created_at_ns BIGINT NOT NULL,
  name TEXT NOT NULL,
  lifetime_ns BIGINT NOT NULL,
  agent TEXT NOT NULL
);

CREATE TABLE agent_names (
  name TEXT PRIMARY KEY,
  token TEXT NOT NULL REFERENCES tokens ON DELETE CASCADE
);

CREATE TABLE audit (
  position BIGSERIAL PRIMARY KEY,
  time_ns BIGINT NOT NULL,
  "user" TEXT NOT NULL,
  token TEXT NOT NULL,
  peer TEXT NOT NULL,
  action TEXT NOT NULL,
  session TEXT NOT NULL,
  detail TEXT NOT NULL
);

-- What only a pool needs. Its times are on this server's clock, so collectors need not agree.

CREATE FUNCTION now_ns() RETURNS BIGINT LANGUAGE sql
AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::BIGINT * 1000';

-- The store's id and place, and the certificate authority that tokens pin.
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE collectors (
  id TEXT PRIMARY KEY,
  joined_at_ns BIGINT NOT NULL,
  seen_at_ns BIGINT NOT NULL,
  has_trouble BOOLEAN NOT NULL DEFAULT false
);

-- Segments whose files are on their way up. One that is not here can never be listed.
CREATE TABLE reservations (
  segment BIGINT PRIMARY KEY,
  collector TEXT NOT NULL REFERENCES collectors ON DELETE CASCADE,
  made_at_ns BIGINT NOT NULL DEFAULT now_ns()
);

-- What compaction needs to know. It leaves alone a segment that is not here.
CREATE TABLE segment_sizes (
  source BIGINT NOT NULL,
  segment BIGINT NOT NULL,
  records BIGINT NOT NULL,
  parts BIGINT NOT NULL,  -- how many sealed segments it was made of
  first_sealed_at_ns BIGINT NOT NULL,
  PRIMARY KEY (source, segment)
);

-- Files that are no longer listed, and that a query may still be reading.
CREATE TABLE retired_files (key TEXT PRIMARY KEY, retired_at_ns BIGINT NOT NULL DEFAULT now_ns());
CREATE INDEX retired_files_by_age ON retired_files (retired_at_ns);

CREATE TABLE stale_manifests (position BIGSERIAL PRIMARY KEY, session TEXT NOT NULL);

CREATE FUNCTION follow_segment_file() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    INSERT INTO retired_files (key) VALUES (OLD.key) ON CONFLICT DO NOTHING;
  END IF;
  INSERT INTO stale_manifests (session)
  VALUES (substring(coalesce(NEW.key, OLD.key) FROM 'session=([^/]*)'));
  RETURN NULL;
END $$;
CREATE TRIGGER follow AFTER INSERT OR DELETE ON segment_files
FOR EACH ROW EXECUTE FUNCTION follow_segment_file();

-- A session may have too many rows in segment_files, segment_sizes and clock_knots for one
-- statement. So those outlive their source, until the caretaker has worked through this list.
CREATE TABLE removed_keys (source BIGINT PRIMARY KEY, session TEXT NOT NULL);

CREATE FUNCTION follow_source() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO removed_keys VALUES (OLD.key, OLD.session);
  INSERT INTO stale_manifests (session) VALUES (OLD.session);
  RETURN NULL;
END $$;
CREATE TRIGGER follow AFTER DELETE ON sources FOR EACH ROW EXECUTE FUNCTION follow_source();

-- How collectors reach each other's agents and runs.

CREATE TABLE agents (
  name TEXT PRIMARY KEY,
  collector TEXT NOT NULL REFERENCES collectors ON DELETE CASCADE,
  token TEXT NOT NULL,
  description BYTEA NOT NULL  -- kernwire.v1.Agent
);

CREATE TABLE assignments (
  position BIGSERIAL PRIMARY KEY,
  agent TEXT NOT NULL,
  assignment BYTEA NOT NULL,  -- kernwire.v1.Assignment
  made_at_ns BIGINT NOT NULL DEFAULT now_ns()
);

CREATE TABLE live_sources (
  source TEXT PRIMARY KEY,
  seen_at_ns BIGINT NOT NULL DEFAULT now_ns(),
  trouble TEXT NOT NULL
);

CREATE TABLE controls (
  position BIGSERIAL PRIMARY KEY,
  source TEXT NOT NULL,
  control BYTEA NOT NULL,  -- kernwire.v1.RunControl
  expires_at_ns BIGINT NOT NULL
);

-- The web page's links and sign-ins; see server/web/passes.h.
CREATE TABLE passes (
  hash TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  caller TEXT NOT NULL,
  header BYTEA NOT NULL,
  expires_at_ns BIGINT NOT NULL
);

-- Trino reads each table of a query at another moment, so it is given copies that do not change.
-- A query from a collector has its own, under the user name that it runs as. Anyone else gets
-- the one for the reader '' that was in force when their query began.

CREATE TABLE snapshots (
  id BIGSERIAL PRIMARY KEY,
  reader TEXT NOT NULL,
  from_ns BIGINT NOT NULL,
  until_ns BIGINT NOT NULL,
  made_at_ns BIGINT NOT NULL DEFAULT now_ns()
);

CREATE TABLE snapshot_sessions (
  snapshot BIGINT NOT NULL REFERENCES snapshots ON DELETE CASCADE,
  session TEXT NOT NULL,
  name TEXT,
  owner TEXT NOT NULL,
  job TEXT,
  state TEXT NOT NULL,
  command TEXT NOT NULL,
  started_at_ns BIGINT NOT NULL,
  duration_ns BIGINT,
  exit_code BIGINT,
  format TEXT,
  tags TEXT NOT NULL  -- a JSON object
);
CREATE INDEX ON snapshot_sessions (snapshot);

CREATE TABLE snapshot_sources (
  snapshot BIGINT NOT NULL REFERENCES snapshots ON DELETE CASCADE,
  source BIGINT NOT NULL,
  session TEXT NOT NULL,
  host TEXT NOT NULL,
  position BIGINT NOT NULL,
  source_id TEXT NOT NULL,
  clock_error_ns BIGINT,
  kept_from_ns BIGINT
);
CREATE INDEX ON snapshot_sources (snapshot);

CREATE TABLE snapshot_notes (
  snapshot BIGINT NOT NULL REFERENCES snapshots ON DELETE CASCADE,
  session TEXT NOT NULL,
  severity TEXT NOT NULL,
  code TEXT NOT NULL,
  message TEXT NOT NULL
);
CREATE INDEX ON snapshot_notes (snapshot);

CREATE TABLE snapshot_files (
  snapshot BIGINT NOT NULL REFERENCES snapshots ON DELETE CASCADE,
  session TEXT NOT NULL,
  table_name TEXT NOT NULL,
  key TEXT NOT NULL
);
CREATE INDEX ON snapshot_files (snapshot, table_name);

-- All that Trino's role needs to read.
CREATE VIEW trino_sessions AS
SELECT reader, from_ns, until_ns, t.* FROM snapshots JOIN snapshot_sessions t ON snapshot = id;
CREATE VIEW trino_sources AS
SELECT reader, from_ns, until_ns, t.* FROM snapshots JOIN snapshot_sources t ON snapshot = id;
CREATE VIEW trino_notes AS
SELECT reader, from_ns, until_ns, t.* FROM snapshots JOIN snapshot_notes t ON snapshot = id;
CREATE VIEW trino_files AS
SELECT reader, from_ns, until_ns, t.* FROM snapshots JOIN snapshot_files t ON snapshot = id;
