#include "store/cluster_history.hpp"

#include <SQLiteCpp/VariadicBind.h>

#include <mutex>
#include <utility>

#include "store/database.hpp"
#include "store/lock_file.hpp"

namespace relight::store {
namespace {

class SqliteClusterHistory : public spark_cluster::History {
 public:
  SqliteClusterHistory(const std::filesystem::path& path, std::string cluster, std::string actor)
      : path_(path),
        cluster_(std::move(cluster)),
        actor_(std::move(actor)),
        database_(path, SQLite::OPEN_READWRITE),
        locks_(path, LockFile::Access::own) {
    database_.sql().exec("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON");
  }

  void append(const std::vector<spark_cluster::Transition>& transitions) override {
    naming_journal("write", path_, [&] {
      const std::lock_guard writing(locks_);
      SQLite::Transaction transaction(database_.sql(), SQLite::TransactionBehavior::IMMEDIATE);
      database_.check_still_known();
      for (const spark_cluster::Transition& transition : transitions) insert_if_new(transition);
      transaction.commit();
    });
  }

  std::vector<spark_cluster::Transition> unreleased() override {
    return naming_journal("read", path_, [&] {
      SQLite::Statement& select = database_.statement(
          "SELECT namespace, name, uid, generation FROM cluster_transitions "
          "WHERE number IN (SELECT max(number) FROM cluster_transitions GROUP BY uid) "
          "AND cluster = ? AND state != 'ResourceReleased'");
      select.bind(1, cluster_);
      std::vector<spark_cluster::Transition> found;
      while (select.executeStep()) {
        found.push_back({select.getColumn(0).getString(), select.getColumn(1).getString(),
                         select.getColumn(2).getString(), select.getColumn(3).getInt64()});
      }
      return found;
    });
  }

 private:
  // A deletion raises the generation, and is one transition however it is seen.
  void insert_if_new(const spark_cluster::Transition& transition) {
    SQLite::Statement& insert = database_.statement(
        "INSERT INTO cluster_transitions (cluster, namespace, name, uid, generation, at, state, reason, actor) "
        "SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 WHERE NOT EXISTS (SELECT 1 FROM cluster_transitions "
        "WHERE number = (SELECT max(number) FROM cluster_transitions WHERE uid = ?4) "
        "AND state = ?7 AND reason = ?8 AND (generation = ?5 OR state = 'ResourceReleased'))");
    SQLite::bind(insert, cluster_, transition.ns, transition.name, transition.uid, transition.generation,
                 transition.at.time_since_epoch().count(), name_of(transition.verdict.phase),
                 transition.verdict.message, actor_);
    insert.exec();
  }

  std::filesystem::path path_;
  std::string cluster_;
  std::string actor_;
  Database database_;
  LockFile locks_;
};

}  // namespace

std::unique_ptr<spark_cluster::History> open_cluster_history(const std::filesystem::path& path, std::string cluster,
                                                             std::string actor) {
  return naming_journal(
      "open", path, [&] { return std::make_unique<SqliteClusterHistory>(path, std::move(cluster), std::move(actor)); });
}

}  // namespace relight::store
