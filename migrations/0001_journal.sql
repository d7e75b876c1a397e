-- Times are milliseconds since 1970, UTC. The fields are explained in include/relight/submission.hpp.

-- One row for each start of an attempt.
CREATE TABLE starts (
  number             INTEGER PRIMARY KEY AUTOINCREMENT,
  revision           INTEGER NOT NULL,

  cluster            TEXT NOT NULL,
  namespace          TEXT NOT NULL,
  id                 TEXT NOT NULL,
  id_label           TEXT NOT NULL,
  attempt            INTEGER NOT NULL,
  app_id             TEXT NOT NULL,
  app_name           TEXT NOT NULL,
  origin             TEXT NOT NULL,
  actor              TEXT NOT NULL,
  proxy_user         TEXT NOT NULL,
  job_digest         TEXT NOT NULL,
  settings_digest    TEXT NOT NULL,
  pod_name           TEXT NOT NULL,
  driver_container   TEXT NOT NULL,
  may_gate           INTEGER NOT NULL,
  resumable          INTEGER NOT NULL,
  accepted_at        INTEGER NOT NULL,
  resume_deadline    INTEGER NOT NULL,
  wait_for_mounts_ms INTEGER NOT NULL,
  start_timeout_ms   INTEGER NOT NULL,

  state              TEXT NOT NULL,
  reason             TEXT NOT NULL,
  pod_uid            TEXT NOT NULL,
  objects            TEXT NOT NULL,  -- a JSON array
  released_at        INTEGER,
  ended_at           INTEGER,        -- null until the state is final
  exit_code          INTEGER,
  repaired_at        INTEGER,
  deletion_seen      INTEGER NOT NULL,
  ends_as            TEXT NOT NULL,
  cancelled_by       TEXT NOT NULL,
  other_apps         TEXT NOT NULL,  -- a JSON array
  owner              INTEGER NOT NULL
) STRICT;

CREATE INDEX starts_by_id ON starts (id, namespace);
CREATE INDEX starts_by_pod ON starts (pod_name);
CREATE INDEX starts_by_app_id ON starts (app_id);
CREATE INDEX starts_unfinished ON starts (number) WHERE ended_at IS NULL;
CREATE INDEX starts_unsettled ON starts (number)
  WHERE state = 'rolling_back' OR (state IN ('accepted', 'created', 'provisioned') AND origin != 'foreign');
CREATE INDEX starts_repaired ON starts (repaired_at) WHERE repaired_at IS NOT NULL;

-- Holds secrets in clear, and is erased at the release or the end.
CREATE TABLE plans (
  start  INTEGER PRIMARY KEY,
  format INTEGER NOT NULL,
  body   TEXT NOT NULL
) STRICT;

-- The image, arguments and settings, redacted.
CREATE TABLE details (
  start INTEGER PRIMARY KEY,
  body  TEXT NOT NULL
) STRICT;

-- One line for each revision of a start.
CREATE TABLE history (
  start    INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  at       INTEGER NOT NULL,
  state    TEXT NOT NULL,
  actor    TEXT NOT NULL,
  reason   TEXT NOT NULL,
  PRIMARY KEY (start, revision)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER history_is_never_edited BEFORE UPDATE ON history
BEGIN
  SELECT RAISE(ABORT, 'history is append-only');
END;

CREATE TRIGGER history_lasts_as_long_as_its_start BEFORE DELETE ON history
WHEN EXISTS (SELECT 1 FROM starts WHERE number = old.start)
BEGIN
  SELECT RAISE(ABORT, 'history is append-only');
END;

-- Where recovery looks for creates that landed late.
CREATE TABLE used_collections (
  cluster   TEXT NOT NULL,
  namespace TEXT NOT NULL,
  path      TEXT NOT NULL,
  PRIMARY KEY (cluster, namespace, path)
) STRICT, WITHOUT ROWID;
