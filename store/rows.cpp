#include "store/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <tuple>
#include <type_traits>

#include "store/executor_format.hpp"

namespace relight {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ObjectRecord, kind, collection, name, pre_resource, uid)

namespace store {
namespace {

// A row has columns for the data of every state. Those of other states than its own are ignored.
struct StateColumns {
  State state = State::accepted;
  Unreleased unreleased;
  Live live;
  RollingBack rolling_back;
  Ended ended;
  std::optional<double> core_seconds, memory_gib_seconds;  // those of `ended`
  QuotaWait wait;
  std::optional<Instant> quota_deadline;  // that of `wait`, if the row has one

  explicit StateColumns(const Submission& row = {}) : state(row.state), wait(row.quota_wait.value_or(QuotaWait())) {
    const CurrentState& current = row.state;
    if (row.quota_wait) quota_deadline = wait.deadline;
    each([&]<class Data>(Data& data) {
      if (current.find<Data>()) data = current.as<Data>();
    });
    if (ended.cost)
      std::tie(core_seconds, memory_gib_seconds) = std::tie(ended.cost->core_seconds, ended.cost->memory_gib_seconds);
  }

  void put_into(Submission& row) {
    if (quota_deadline) row.quota_wait.emplace(std::move(wait)).deadline = *quota_deadline;
    if (core_seconds && memory_gib_seconds) ended.cost = {*core_seconds, *memory_gib_seconds};
    CurrentState joined(state);
    each([&]<class Data>(Data& data) {
      if (joined.find<Data>()) joined.as<Data>() = data;
    });
    row.state = std::move(joined);
  }

  void each(auto use) { use(unreleased), use(live), use(rolling_back), use(ended); }
};

template <class Row, class Visit>
void visit_fixed_columns(Row& row, StateColumns& data, Visit visit) {
  visit("cluster", row.cluster);
  visit("namespace", row.ns);
  visit("id", row.id);
  visit("id_label", row.id_label);
  visit("attempt", row.attempt);
  visit("app_id", row.app_id);
  visit("app_name", row.app_name);
  visit("origin", row.origin);
  visit("actor", row.actor);
  visit("actor_is_unverified", row.actor_is_unverified);
  visit("proxy_user", row.proxy_user);
  visit("job_digest", row.job_digest);
  visit("settings_digest", row.settings_digest);
  visit("pod_name", row.pod_name);
  visit("driver_container", row.driver_container);
  visit("labels", row.labels);
  visit("may_gate", data.unreleased.may_gate);
  visit("insists_on_gate", data.unreleased.insists_on_gate);
  visit("wants_receipt", row.wants_receipt);
  visit("may_have_secrets", row.may_have_secrets);
  visit("accepted_at", row.accepted_at);
  visit("server_ahead_ms", row.server_ahead);
  visit("quota_deadline", data.quota_deadline);
  visit("queue_place", data.wait.place);
  visit("wait_for_mounts_ms", data.unreleased.wait_for_mounts);
  visit("start_timeout_ms", row.start_timeout);
}

template <class Row, class Visit>
void visit_changing_columns(Row& row, StateColumns& data, Visit visit) {
  visit("revision", row.revision);
  visit("state", data.state);
  visit("reason", row.cause.message);
  visit("cause_code", row.cause.code);
  visit("kubernetes_user", row.kubernetes_user);
  visit("resumable", data.unreleased.resumable);
  visit("resume_deadline", data.unreleased.resume_deadline);
  visit("admitted_at", data.wait.admitted_at);
  visit("place_kept_until", data.wait.place_kept_until);
  visit("footprint", data.wait.footprint);
  visit("pod_uid", row.pod_uid);
  visit("objects", row.objects);
  visit("released_at", row.released_at);
  visit("start_deadline", data.live.start_deadline);
  visit("node", row.node);
  visit("started_at", row.started_at);
  visit("exit_code", data.ended.exit_code);
  visit("error", data.ended.error);
  visit("core_seconds", data.core_seconds);
  visit("memory_gib_seconds", data.memory_gib_seconds);
  visit("deletion_seen", row.deletion_seen);
  visit("ends_as", data.rolling_back.ends_as);
  visit("cancelled_by", row.cancelled_by);
  visit("other_apps", row.other_apps);
  visit("may_have_restarted", row.may_have_restarted);
  visit("ended_at", data.ended.at);
  visit("repaired_at", row.repaired_at);
  visit("gate_failed", row.gate_failed);
  visit("recovered", row.recovered);
  visit("owner", row.owner);
}

// Binds each value that it is given to the next parameter.
struct Binder {
  SQLite::Statement& statement;
  int bound = 0;

  void add(const std::string& text) { statement.bind(++bound, text); }
  void add(std::int64_t number) { statement.bind(++bound, number); }
  void add(const std::optional<double>& number) { number ? statement.bind(++bound, *number) : statement.bind(++bound); }
  void add(Millis duration) { add(duration.count()); }
  void add(Instant instant) { add(instant.time_since_epoch()); }
  void add(State state) { add(std::string(name_of(state))); }
  void add(Cause::Code code) { add(std::string(name_of_code(code))); }
  void add(const Labels& labels) { add(to_text(labels)); }
  void add(const std::shared_ptr<const Json>& value) { value ? add(to_text(*value)) : statement.bind(++bound); }
  template <class T>
  void add(const std::vector<T>& list) {
    add(to_text(list));
  }
  template <class T>
  void add(const std::optional<T>& value) {
    value ? add(*value) : statement.bind(++bound);
  }
};

void load(const SQLite::Column& column, std::string& text) { text = column.getString(); }
void load(const SQLite::Column& column, std::int64_t& number) { number = column.getInt64(); }
void load(const SQLite::Column& column, int& number) { number = column.getInt(); }
void load(const SQLite::Column& column, double& number) { number = column.getDouble(); }
void load(const SQLite::Column& column, bool& flag) { flag = column.getInt() != 0; }
void load(const SQLite::Column& column, Millis& duration) { duration = Millis(column.getInt64()); }
void load(const SQLite::Column& column, Instant& instant) { instant = Instant(Millis(column.getInt64())); }
void load(const SQLite::Column& column, State& state) { state = state_named(column.getString()); }
void load(const SQLite::Column& column, Cause::Code& code) { code = cause_named(column.getText()); }
void load(const SQLite::Column& column, Labels& labels) { Json::parse(column.getString()).get_to(labels); }

void load(const SQLite::Column& column, std::shared_ptr<const Json>& value) {
  if (!column.isNull()) value = std::make_shared<const Json>(Json::parse(column.getString()));
}
void load(const SQLite::Column& column, std::shared_ptr<const Executors>& executors) {
  if (!column.isNull()) executors = std::make_shared<const Executors>(decode_executors(column.getString()));
}
template <class T>
void load(const SQLite::Column& column, std::vector<T>& list) {
  Json::parse(column.getString()).get_to(list);
}

template <class T>
void load(const SQLite::Column& column, std::optional<T>& value) {
  if (!column.isNull()) load(column, value.emplace(T()));
}

// The columns of the table `retired`.
constexpr std::array<std::string_view, 20> kept_columns{
    "number",     "revision",    "cluster",  "namespace",          "id",
    "id_label",   "attempt",     "app_id",   "app_name",           "origin",
    "job_digest", "pod_name",    "pod_uid",  "driver_container",   "state",
    "exit_code",  "accepted_at", "ended_at", "may_have_restarted", "cause_code"};

enum class Table { starts, retired };

template <class Row, class Visit>
void visit_columns_of(Table table, Row& row, StateColumns& data, Visit visit) {
  const auto if_present = [&](const char* name, auto& value) {
    if (table == Table::starts || std::count(kept_columns.begin(), kept_columns.end(), name) > 0) visit(name, value);
  };
  if_present("number", row.row);
  visit_fixed_columns(row, data, if_present);
  visit_changing_columns(row, data, if_present);
  if_present("executors", row.executors);  // it changes without a revision, and so is written apart
}

std::string select_clause(Table table) {
  std::vector<const char*> names;
  const Submission any;
  StateColumns data;
  visit_columns_of(table, any, data, [&](const char* name, const auto& /*value*/) { names.push_back(name); });
  return fmt::format("SELECT {} FROM {} ", fmt::join(names, ", "), table == Table::starts ? "starts" : "retired");
}

std::vector<Submission> load_all(SQLite::Statement& select, Table table) {
  std::vector<Submission> rows;
  while (select.executeStep()) {
    Submission& row = rows.emplace_back();
    int index = 0;
    if (table == Table::retired) row.cause = "its history has been removed by --retain";
    StateColumns data;
    visit_columns_of(table, row, data,
                     [&](const char* /*name*/, auto& value) { load(select.getColumn(index++), value); });
    data.put_into(row);
  }
  return rows;
}

// "(a, b) VALUES (?, ?)" for an insert, or "(a, b) = (?, ?)" for an update.
std::string columns_clause(Columns columns, const char* joint) {
  std::vector<const char*> names;
  const auto add_name = [&](const char* name, const auto& /*value*/) { names.push_back(name); };
  const Submission any;
  StateColumns data;
  if (columns == Columns::numbered) names.push_back("number");
  if (columns >= Columns::all) visit_fixed_columns(any, data, add_name);
  visit_changing_columns(any, data, add_name);
  return fmt::format("({}) {} ({})", fmt::join(names, ", "), joint, fmt::join(std::string(names.size(), '?'), ", "));
}

// Each is in the very words of its index.
struct Walk {
  const char* rows;
  const char* order;
};

Walk walk_for(const Query& query) {
  if (query.queued) return {"INDEXED BY starts_queued WHERE state = 'queued'", "coalesce(queue_place, number)"};
  if (query.overdue_at) return {"INDEXED BY starts_queued_by_deadline WHERE state = 'queued'", "quota_deadline"};
  if (query.admitted_and_released_since)
    return {"INDEXED BY starts_admitted WHERE footprint IS NOT NULL AND state != 'queued'", "+number"};
  // The plus keeps SQLite from reading the whole table in order to save a sort.
  return {query.unsettled    ? unsettled_rows
          : query.unfinished ? "WHERE ended_at IS NULL"
                             : "WHERE TRUE",
          query.id               ? "attempt DESC, number DESC"
          : query.repaired_since ? "+number DESC"
                                 : "number DESC"};
}

// Only the conditions that are given are written out, so that SQLite can choose an index for them.
template <class Visit>
void visit_conditions(const Query& query, Visit visit) {
  if (query.row) visit("number = ?", *query.row);
  if (query.repaired_since) visit("repaired_at >= ?", *query.repaired_since);
  if (query.cluster) visit("cluster = ?", *query.cluster);
  // The plus keeps SQLite from reading a whole namespace where another index finds a few rows.
  const bool is_of_queue = query.queued || query.overdue_at || query.admitted_and_released_since;
  if (query.namespaces.size() == 1) visit(is_of_queue ? "namespace = ?" : "+namespace = ?", query.namespaces.front());
  if (query.namespaces.size() > 1) visit("+namespace IN (SELECT value FROM json_each(?))", query.namespaces);
  if (query.id) visit("id = ?", *query.id);
  if (query.pod_name) visit("pod_name = ?", *query.pod_name);
  if (query.app_id) visit("app_id = ?", *query.app_id);
  if (query.before_row) visit("number < ?", *query.before_row);
  if (query.after_row) visit("number > ?", *query.after_row);
  if (query.overdue_at) visit("quota_deadline <= ?", *query.overdue_at);
  if (const auto since = query.admitted_and_released_since) visit("coalesce(released_at, 9e18) >= ?", *since);
  // Within a name, the quotes would be escaped.
  if (query.has_pre_resources) visit("instr(objects, ?)", std::string(R"("pre_resource":true)"));
}

std::vector<Submission> select_from(Database& database, Table table, const Query& query) {
  static const std::string from_starts = select_clause(Table::starts);
  static const std::string from_retired = select_clause(Table::retired);
  std::string text = table == Table::starts ? from_starts : from_retired;
  const Walk walk = walk_for(query);
  text += walk.rows;
  visit_conditions(query,
                   [&](const char* condition, const auto& /*value*/) { text.append(" AND ").append(condition); });

  Binder binder{database.statement(fmt::format("{} ORDER BY {} LIMIT ?", text, walk.order))};
  visit_conditions(query, [&](const char* /*condition*/, const auto& value) { binder.add(value); });
  binder.add(query.limit.value_or(-1));
  return load_all(binder.statement, table);
}

// Only one who names a submission is told of a retired one: by its id, or by its pod and application id.
bool may_mean_retired(const Query& query) {
  return (query.id || (query.pod_name && query.app_id)) && !query.unfinished && !query.unsettled &&
         !query.repaired_since && !query.has_pre_resources;
}

}  // namespace

std::vector<Submission> select_starts(Database& database, const Query& query) {
  std::vector<Submission> rows = select_from(database, Table::starts, query);
  if (!may_mean_retired(query)) return rows;
  for (Submission& row : select_from(database, Table::retired, query)) rows.push_back(std::move(row));
  const auto rank = [&](const Submission& row) { return std::tuple(query.id ? row.attempt : 0, row.row); };
  std::sort(rows.begin(), rows.end(), [&](const auto& one, const auto& other) { return rank(one) > rank(other); });
  if (query.limit && std::ssize(rows) > *query.limit) rows.resize(*query.limit);
  return rows;
}

std::int64_t insert_start(Database& database, const Submission& submission) {
  static const std::string text = "INSERT INTO starts " + columns_clause(Columns::numbered, "VALUES");
  Binder binder{database.statement(text)};
  binder.add(submission.row ? std::optional(submission.row) : std::nullopt);
  StateColumns data(submission);
  const auto bind_column = [&](const char* /*name*/, const auto& value) { binder.add(value); };
  visit_fixed_columns(submission, data, bind_column);
  visit_changing_columns(submission, data, bind_column);
  binder.statement.exec();
  return database.sql().getLastInsertRowid();
}

bool update_start(Database& database, const Submission& submission, Columns columns) {
  const auto text_for = [](Columns which) {
    return "UPDATE starts SET " + columns_clause(which, "=") + " WHERE number = ? AND revision = ?";
  };
  static const std::string all = text_for(Columns::all);
  static const std::string changing = text_for(Columns::changing);
  Binder binder{database.statement(columns == Columns::all ? all : changing)};
  StateColumns data(submission);
  const auto bind_column = [&](const char* /*name*/, const auto& value) { binder.add(value); };
  if (columns == Columns::all) visit_fixed_columns(submission, data, bind_column);
  visit_changing_columns(submission, data, bind_column);
  binder.add(submission.row);
  binder.add(submission.revision - 1);
  return binder.statement.exec() == 1;
}

void store_end(Database& database, const Submission& ended) {
  const Diagnosis* diagnosis = ended.diagnosis();
  const std::size_t longest = diagnosis ? std::string::npos : longest_executors_of_a_success;
  Binder end{database.statement("UPDATE starts SET cause = ?, executors = ? WHERE number = ?")};
  end.add(diagnosis ? std::optional(std::string(diagnosis->cause)) : std::nullopt);
  end.add(ended.executors ? std::optional(encode_executors(*ended.executors, longest)) : std::nullopt);
  end.add(ended.row);
  end.statement.exec();
  Binder forget{database.statement("DELETE FROM counted_executors WHERE start = ?")};
  forget.add(ended.row);
  forget.statement.exec();
}

void store_report(Database& database, const ExecutorReport& report) {
  Binder update{database.statement("UPDATE starts SET executors = ? WHERE number = ? AND ended_at IS NULL")};
  update.add(encode_executors(report.executors));
  update.add(report.row);
  if (update.statement.exec() == 0) return;
  Binder replace{database.statement("INSERT OR REPLACE INTO counted_executors VALUES (?, ?)")};
  replace.add(report.row);
  replace.add(encode_counted(report.counted));
  replace.statement.exec();
}

void note_who_lives(Submission& row, const LockFile& locks) {
  row.owner_alive = (needs_owner(row) || row.state == State::queued) && locks.is_alive(row.owner);
  if (!row.executors || !row.executors->ongoing) return;
  Executors executors = *row.executors;
  executors.ongoing->is_followed = locks.is_alive(executors.ongoing->follower);
  row.executors = std::make_shared<const Executors>(std::move(executors));
}

void retire_start(Database& database, std::int64_t number) {
  static const std::string keep =
      fmt::format("INSERT INTO retired ({0}) SELECT {0} FROM starts WHERE number = ?", fmt::join(kept_columns, ", "));
  for (const std::string& text : {keep, std::string("DELETE FROM starts WHERE number = ?")}) {
    Binder binder{database.statement(text)};
    binder.add(number);
    binder.statement.exec();
  }
}

bool revive_start(Database& database, const Submission& submission) {
  Binder binder{database.statement("DELETE FROM retired WHERE number = ?")};
  binder.add(submission.row);
  if (binder.statement.exec() == 0) return false;
  insert_start(database, submission);
  return true;
}

State state_named(std::string_view name) {
  const auto* found = std::find(state_names.begin(), state_names.end(), name);
  if (found == state_names.end()) throw JournalError(fmt::format("a row has the unknown state \"{}\"", name));
  return static_cast<State>(found - state_names.begin());
}

}  // namespace store
}  // namespace relight
