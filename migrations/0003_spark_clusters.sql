-- One line for each change of a SparkCluster's state or message. See include/relight/spark_cluster.hpp.
CREATE TABLE cluster_transitions (
  number     INTEGER PRIMARY KEY AUTOINCREMENT,
  cluster    TEXT NOT NULL,
  namespace  TEXT NOT NULL,
  name       TEXT NOT NULL,
  uid        TEXT NOT NULL,
  generation INTEGER NOT NULL,
  at         INTEGER NOT NULL,
  state      TEXT NOT NULL,
  reason     TEXT NOT NULL,
  actor      TEXT NOT NULL
) STRICT;

CREATE INDEX cluster_transitions_by_uid ON cluster_transitions (uid, number);
CREATE INDEX cluster_transitions_by_time ON cluster_transitions (at);

CREATE TRIGGER cluster_transitions_are_never_edited BEFORE UPDATE ON cluster_transitions
BEGIN
  SELECT RAISE(ABORT, 'history is append-only');
END;

-- Public: see docs/spark-clusters.md.
CREATE VIEW spark_cluster_history AS
SELECT number, cluster, namespace, name, uid, generation,
       strftime('%Y-%m-%dT%H:%M:%fZ', at / 1000.0, 'unixepoch') AS at, state, reason, actor
FROM cluster_transitions;
