ALTER TABLE sessions ADD COLUMN job TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN is_private INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_by_job ON sessions (owner, job);

ALTER TABLE sources ADD COLUMN launch TEXT NOT NULL DEFAULT '';
ALTER TABLE sources ADD COLUMN active_at_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sources ADD COLUMN end_sequence INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sources ADD COLUMN clock INTEGER;
ALTER TABLE sources ADD COLUMN kept_from_ns INTEGER;
-- Retention counts from the upgrade, since nothing says when these arrived.
UPDATE sources SET active_at_ns = strftime('%s') * 1000000000;

ALTER TABLE segment_files ADD COLUMN bytes INTEGER;  -- the collector measures older files once
ALTER TABLE segment_files ADD COLUMN checksum INTEGER;
ALTER TABLE segment_files ADD COLUMN sealed_at_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE segment_files ADD COLUMN until_ns INTEGER;
ALTER TABLE segment_files ADD COLUMN kernels INTEGER NOT NULL DEFAULT 0;

CREATE TABLE clock_knots (
  session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
  clock INTEGER NOT NULL,
  time_ns INTEGER NOT NULL,
  correction_ns INTEGER NOT NULL,
  error_ns INTEGER NOT NULL,
  PRIMARY KEY (session, clock, time_ns)
);

ALTER TABLE tokens ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN lifetime_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN agent TEXT NOT NULL DEFAULT '';

CREATE TABLE agent_names (
  name TEXT PRIMARY KEY,
  token TEXT NOT NULL REFERENCES tokens ON DELETE CASCADE
);

CREATE TABLE audit (
  position INTEGER PRIMARY KEY AUTOINCREMENT,
  time_ns INTEGER NOT NULL,
  user TEXT NOT NULL,
  token TEXT NOT NULL,
  peer TEXT NOT NULL,
  action TEXT NOT NULL,
  session TEXT NOT NULL,
  detail TEXT NOT NULL
);
