ALTER TABLE starts ADD COLUMN labels TEXT NOT NULL DEFAULT '{}';  -- a JSON object
ALTER TABLE starts ADD COLUMN started_at INTEGER;
ALTER TABLE starts ADD COLUMN recovered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE starts ADD COLUMN may_have_restarted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE history ADD COLUMN recovery INTEGER NOT NULL DEFAULT 0;

-- Format 1 recorded these only in its history.
UPDATE starts SET started_at = running.at
FROM (SELECT start, min(at) AS at FROM history WHERE state = 'running' GROUP BY start) AS running
WHERE number = running.start;

DROP TRIGGER history_is_never_edited;
UPDATE history SET recovery = 1
WHERE reason GLOB 'resumed: *' OR (reason GLOB 'it was interrupted, *' AND state = 'rolling_back');
UPDATE starts SET recovered = 1 WHERE number IN (SELECT start FROM history WHERE recovery);
CREATE TRIGGER history_is_never_edited BEFORE UPDATE ON history
BEGIN
  SELECT RAISE(ABORT, 'history is append-only');
END;

-- For history's filters. Each lists a value's rows in the order of their numbers, so it is written once for a
-- submission, at the end of that list, and the newest rows are read with no sort.
CREATE INDEX starts_by_namespace ON starts (namespace);
CREATE INDEX starts_by_app ON starts (app_name);
CREATE INDEX starts_by_origin ON starts (origin);
CREATE INDEX starts_by_user ON starts (substr(actor, 1, instr(actor || '@', '@') - 1));
CREATE INDEX starts_by_proxy_user ON starts (proxy_user) WHERE proxy_user != '';
CREATE INDEX starts_by_outcome ON starts (state) WHERE ended_at IS NOT NULL;
CREATE INDEX starts_recovered ON starts (number) WHERE recovered;
-- For people's own queries.
CREATE INDEX starts_by_time ON starts (accepted_at);

CREATE TABLE labels (
  label TEXT NOT NULL,  -- key=value
  start INTEGER NOT NULL,
  PRIMARY KEY (label, start)
) STRICT, WITHOUT ROWID;

-- Turns a range of times into one of numbers, which every index above can use. The two orders differ where a pod
-- was found in the cluster, or a clock was set back.
CREATE TABLE hours (
  hour    INTEGER PRIMARY KEY,  -- of accepted_at, since 1970
  lowest  INTEGER NOT NULL,
  highest INTEGER NOT NULL
) STRICT;

INSERT INTO hours SELECT accepted_at / 3600000, min(number), max(number) FROM starts GROUP BY 1;

CREATE TRIGGER start_is_indexed AFTER INSERT ON starts
BEGIN
  INSERT INTO labels SELECT key || '=' || value, new.number FROM json_each(new.labels);
  INSERT INTO hours VALUES (new.accepted_at / 3600000, new.number, new.number)
    ON CONFLICT DO UPDATE SET lowest = min(lowest, new.number), highest = max(highest, new.number);
END;

CREATE TRIGGER start_is_indexed_again AFTER UPDATE OF labels, accepted_at ON starts
BEGIN
  DELETE FROM labels WHERE label IN (SELECT key || '=' || value FROM json_each(old.labels)) AND start = old.number;
  INSERT INTO labels SELECT key || '=' || value, new.number FROM json_each(new.labels);
  INSERT INTO hours VALUES (new.accepted_at / 3600000, new.number, new.number)
    ON CONFLICT DO UPDATE SET lowest = min(lowest, new.number), highest = max(highest, new.number);
END;

CREATE TRIGGER start_takes_its_history_along AFTER DELETE ON starts
BEGIN
  DELETE FROM labels WHERE label IN (SELECT key || '=' || value FROM json_each(old.labels)) AND start = old.number;
  DELETE FROM details WHERE start = old.number;
  DELETE FROM history WHERE start = old.number;
END;

-- What --retain keeps of a start: enough to answer a repeat of its id, and to know its pod again.
CREATE TABLE retired (
  number             INTEGER PRIMARY KEY,
  revision           INTEGER NOT NULL,
  cluster            TEXT NOT NULL,
  namespace          TEXT NOT NULL,
  id                 TEXT NOT NULL,
  id_label           TEXT NOT NULL,
  attempt            INTEGER NOT NULL,
  app_id             TEXT NOT NULL,
  app_name           TEXT NOT NULL,
  origin             TEXT NOT NULL,
  job_digest         TEXT NOT NULL,
  pod_name           TEXT NOT NULL,
  pod_uid            TEXT NOT NULL,
  driver_container   TEXT NOT NULL,
  state              TEXT NOT NULL,
  exit_code          INTEGER,
  accepted_at        INTEGER NOT NULL,
  ended_at           INTEGER NOT NULL,
  may_have_restarted INTEGER NOT NULL
) STRICT;

CREATE INDEX retired_by_id ON retired (id, namespace);
CREATE INDEX retired_by_app_id ON retired (app_id);

-- Has a row only in a copy from `relight backup`, until a writer first opens that.
CREATE TABLE backup_mark (
  taken_at INTEGER NOT NULL
) STRICT;

-- The views are public: see docs/audit.md. Add columns, and never change one. They use only SQLite's own functions.

CREATE VIEW submissions AS
SELECT number, id, attempt, cluster, namespace, app_name, app_id,
       pod_name AS driver_pod,
       nullif(pod_uid, '') AS driver_pod_uid,
       state, reason, exit_code, origin, actor,
       nullif(proxy_user, '') AS proxy_user,
       strftime('%Y-%m-%dT%H:%M:%fZ', accepted_at / 1000.0, 'unixepoch') AS accepted_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', released_at / 1000.0, 'unixepoch') AS released_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', started_at / 1000.0, 'unixepoch') AS started_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', ended_at / 1000.0, 'unixepoch') AS ended_at,
       recovered, labels,
       nullif(cancelled_by, '') AS cancelled_by,
       accepted_at AS accepted_ms,
       ended_at AS ended_ms,
       CASE WHEN origin != 'foreign' AND released_at > accepted_at THEN released_at - accepted_at END
         AS time_to_release_ms,
       CASE WHEN origin != 'foreign' AND released_at > accepted_at THEN started_at - accepted_at END
         AS time_to_start_ms,
       (SELECT json_extract(body, '$.image') FROM details WHERE start = number) AS image,
       (SELECT json_extract(body, '$.main_resource') FROM details WHERE start = number) AS main_resource,
       (SELECT json_extract(body, '$.main_class') FROM details WHERE start = number) AS main_class,
       (SELECT json_extract(body, '$.arguments') FROM details WHERE start = number) AS arguments,
       (SELECT json_extract(body, '$.settings') FROM details WHERE start = number) AS settings
FROM starts;

CREATE VIEW events AS
SELECT number, id, attempt, namespace, app_name,
       history.revision AS step,
       strftime('%Y-%m-%dT%H:%M:%fZ', at / 1000.0, 'unixepoch') AS at,
       at AS at_ms,
       history.state, history.actor, history.reason, recovery
FROM starts JOIN history ON start = number;

-- With no UNION, which would make a join read every start.
CREATE VIEW objects AS
SELECT number, starts.id, attempt, namespace, app_name,
       json_extract(value, '$.kind') AS kind,
       json_extract(value, '$.name') AS name,
       nullif(json_extract(value, '$.uid'), '') AS uid
FROM starts, json_each(json_insert(objects, '$[#]', json_object('kind', 'Pod', 'name', pod_name, 'uid', pod_uid)))
WHERE name != '';
