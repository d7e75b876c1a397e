-- The fields are explained in include/relight/submission.hpp.
ALTER TABLE starts ADD COLUMN kubernetes_user TEXT NOT NULL DEFAULT '';
ALTER TABLE starts ADD COLUMN actor_is_unverified INTEGER NOT NULL DEFAULT 0;
ALTER TABLE starts ADD COLUMN quota_deadline INTEGER;  -- null unless it may wait for quota
ALTER TABLE starts ADD COLUMN queue_place INTEGER;     -- null for its own number
ALTER TABLE starts ADD COLUMN admitted_at INTEGER;
ALTER TABLE starts ADD COLUMN place_kept_until INTEGER;
ALTER TABLE starts ADD COLUMN footprint TEXT;          -- see engine/submission/footprint.hpp; null once it has ended

-- A row that this journal has built begins in `accepted`, or for a resource that cannot be rendered in `rolled_back`.
UPDATE starts SET actor_is_unverified = 1
WHERE origin = 'foreign' OR EXISTS (SELECT 1 FROM history WHERE start = number AND revision = 1 AND state != 'accepted'
                                    AND NOT (starts.origin = 'resource' AND state = 'rolled_back'));

DROP INDEX starts_unsettled;
CREATE INDEX starts_unsettled ON starts (number)
  WHERE state = 'rolling_back' OR (state IN ('accepted', 'created', 'provisioned') AND origin != 'foreign')
    OR (state = 'queued' AND origin NOT IN ('api', 'resource'));
CREATE INDEX starts_queued ON starts (cluster, namespace, coalesce(queue_place, number)) WHERE state = 'queued';
CREATE INDEX starts_queued_by_deadline ON starts (cluster, namespace, quota_deadline) WHERE state = 'queued';
CREATE INDEX starts_admitted ON starts (namespace, coalesce(released_at, 9e18))
  WHERE footprint IS NOT NULL AND state != 'queued';

DROP VIEW submissions;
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
       CASE WHEN origin != 'foreign' AND released_at > accepted_at THEN max(started_at - accepted_at, 0) END
         AS time_to_start_ms,
       (SELECT json_extract(body, '$.image') FROM details WHERE start = number) AS image,
       (SELECT json_extract(body, '$.main_resource') FROM details WHERE start = number) AS main_resource,
       (SELECT json_extract(body, '$.main_class') FROM details WHERE start = number) AS main_class,
       (SELECT json_extract(body, '$.arguments') FROM details WHERE start = number) AS arguments,
       (SELECT json_extract(body, '$.settings') FROM details WHERE start = number) AS settings,
       iif(ended_at IS NULL, NULL, cause) AS cause,
       nullif(error, '') AS error,
       max(ended_at - started_at, 0) AS duration_ms,
       round(core_seconds, 3) AS core_seconds,
       round(memory_gib_seconds, 3) AS memory_gib_seconds,
       json_extract(executors, '$[0]') AS executors_started,
       json_extract(executors, '$[2]') AS executors_peak,
       iif(executors IS NULL, NULL, (SELECT coalesce(sum(value), 0) FROM json_each(executors, '$[4]'))) AS executors_lost,
       nullif(kubernetes_user, '') AS kubernetes_user,
       iif(actor_is_unverified, 'unverified', 'recorded') AS actor_status,
       strftime('%Y-%m-%dT%H:%M:%fZ', (admitted_at - server_ahead_ms) / 1000.0, 'unixepoch') AS admitted_at
FROM starts;
