#include "tests/sim/witness.hpp"

#include <algorithm>

#include "tests/sim/application_promises.hpp"
#include "tests/sim/cluster_promises.hpp"
#include "tests/sim/cluster_workload.hpp"
#include "tests/sim/memory_journal.hpp"
#include "tests/sim/progress.hpp"
#include "tests/sim/promises.hpp"
#include "tests/sim/quota.hpp"

namespace relight::sim {
namespace {

std::string summary_of(const ObjectChange& change) {
  const Json& object = *change.after;
  std::vector<std::string> notes{meta(object, "uid"), app_of(object), text_field(object, {"status", "phase"})};
  for (const Json& gate : gates_of(object)) notes.push_back("gate " + text_field(gate, {"name"}));
  for (const Json& owner : owners_of(object)) notes.push_back("owner " + text_field(owner, {"uid"}));
  if (field(object, {"spec"}).contains("nodeName")) notes.emplace_back("bound");
  if (change.is_of("configmaps") && !object.contains("data")) notes.emplace_back("blocker");
  if (is_leaving(object)) notes.emplace_back("terminating");
  if (change.is_of("sparkclusters") || change.is_of("statefulsets")) notes.push_back(to_text(object.at("spec")));
  notes.push_back(text_field(object, {"status", "currentState", "currentStateSummary"}));
  if (text_field(object, {"kind"}).ends_with("SparkApplication")) notes.push_back(to_text(field(object, {"status"})));
  if (meta(object, "namespace") == other_namespace) notes.push_back(fmt::format("in {}", other_namespace));
  std::erase(notes, "");
  return fmt::format("{} {} {} ({})", text_field(object, {"kind"}), meta(object, "name"),
                     change.deleted  ? "is gone"
                     : change.before ? "changes"
                                     : "is created",
                     fmt::join(notes, ", "));
}

}  // namespace

Witness::Witness(World& world) : world_(world) {
  world.api.observers.emplace_back([this](const ObjectChange& change) { on_change(change); });
}

void Witness::judge(const std::optional<std::string>& breach) {
  if (!breach || verdict_) return;
  verdict_ = breach;
  world_.say("BROKEN", "{}", *breach);
}

void Witness::sends(const Party& party, const Request& request) {
  if (request.method == "GET" || request.path.ends_with("reviews") || request.path.ends_with("dryRun=All")) return;
  judge(check_sender(party, request));
  if (facts.is_about_applications) return;
  judge(party.keeps_clusters() ? check_cluster_write(truth(), party, request) : check_write(truth(), party, request));
}

Reply Witness::lands(const Party& party, const Request& request) {
  author_ = &party;
  Reply reply = world_.api.handle(request);
  author_ = nullptr;
  return reply;
}

void Witness::commits(Party& party, const Submission& row, const HistoryEntry& entry) {
  world_.say(party.name, "commits row {} ({}/{} attempt {}, {}) {}: {}", row.row, row.ns, row.id, row.attempt,
             row.app_id, name_of(row.state), entry.reason);
  JournalFacts& journal = facts.journals.at(party.site);
  RowFacts& known = journal.rows[row.row];
  const bool is_new_state = known.now.row == 0 || known.now.state != row.state;
  const bool is_admitted = known.now.row != 0 && known.now.state == State::queued && row.state == State::accepted;
  known.times_admitted += is_admitted ? 1 : 0;
  known.noted_after_end |= !is_new_state && is_final(row.state);
  known.now = row;
  if (row.owner == party.owner) known.owner = &party;
  if (is_unreleased(row.state)) known.unreleased = row.state.as<Unreleased>();
  known.was_provisioned |= row.state == State::provisioned || is_live(row.state);
  known.was_rolling_back |= row.state == State::rolling_back;
  known.was_repaired |= row.repaired_at.has_value();
  known.history.push_back({&party, world_.agenda.now(), entry.reason});
  party.may_release.erase(row.row);
  if (row.state == State::provisioned && row.cancelled_by.empty()) {
    party.may_release.insert(row.row);
    facts.pods.at(row.pod_uid).provisioned_at.insert(party.site);
  }
  if (entry.actor.empty() || entry.reason.empty()) judge("on the record: an entry lacks its actor or its reason");
  if (is_admitted && !facts.clock_has_jumped) judge(check_admission(truth(), party, known));
  if (facts.is_about_applications) return judge(check_outcome(truth(), row));
  if (is_new_state) judge(check_state(truth(), journal, known));
  if (is_new_state && row.state == State::rolling_back && !may_leave_queue(truth(), known))
    judge(check_rollback(truth(), party, known));
}

void Witness::commits(const Party& party, const spark_cluster::Transition& transition) {
  world_.say(party.name, "commits {}/{} ({}, generation {}) {}: {}", transition.ns, transition.name, transition.uid,
             transition.generation, name_of(transition.verdict.phase), transition.verdict.message);
  // What the store leaves out still counts as its author's commit.
  auto& all = facts.journals.at(party.site).transitions[transition.uid];
  all.insert(!all.empty() && is_outdated(transition, all.back()) ? all.end() - 1 : all.end(), transition);
  judge(check_transition(truth(), transition));
}

void Witness::starts(const Json& pod) {
  world_.say("node", "STARTS the driver in {}", meta(pod, "uid"));
  judge(facts.is_about_applications ? check_run_start(truth(), pod) : check_start(truth(), pod));
  facts.pods.at(meta(pod, "uid")).started = true;
}

void Witness::exits(const Json& pod, int code, bool evicted) {
  world_.say("node", "the driver in {} exits with {}{}", meta(pod, "uid"), code, evicted ? ", evicted" : "");
  PodFacts& known = facts.pods.at(meta(pod, "uid"));
  known.exit_code = code;
  known.exited_at = world_.agenda.now();
  known.interrupted = evicted || known.leaving_since;
}

void Witness::on_change(const ObjectChange& change) {
  if (world_.is_told) world_.say("cluster", "{}", summary_of(change));
  const Json& object = *change.after;
  if (!change.before) facts.births[meta(object, "uid")] = {change.path, change.after, world_.agenda.now()};
  if (text_field(object, {"kind"}).ends_with("SparkApplication"))
    facts.resources[meta(object, "uid")].push_back(change.after);
  if (author_ && facts.is_about_applications) {
    judge(check_application_change(truth(), change));
  } else if (author_ && author_->keeps_clusters()) {
    judge(check_cluster_change(truth(), change));
  } else if (author_ && change.before) {
    judge(check_change(truth(), *author_, change));
  }
  if (change.is_of("pods") && is_driver(object)) note_pod(change);
  if (change.is_of("sparkclusters")) facts.specs[meta(object, "uid")].try_emplace(generation_of(object), change.after);
}

void Witness::note_pod(const ObjectChange& change) {
  const Json& pod = *change.after;
  if (!change.before) {
    const bool has_twin = std::any_of(facts.pods.begin(), facts.pods.end(),
                                      [&](const auto& other) { return other.second.app == app_of(pod); });
    const bool is_stock = app_of(pod).empty();
    facts.pods[meta(pod, "uid")] = {.ns = meta(pod, "namespace"),
                                    .id = text_field(pod, {"metadata", "annotations", "relight.dev/id"}),
                                    .app = spark_app_of(pod),
                                    .attempt = is_stock ? 0 : std::stoi(label(pod, "relight.dev/attempt")),
                                    .is_stock = is_stock,
                                    .created_at = world_.agenda.now(),
                                    .born_gated = has_relights_gate(pod),
                                    .is_late_twin = has_twin};
  }
  PodFacts& known = facts.pods.at(meta(pod, "uid"));
  if (is_leaving(pod) && !known.leaving_since) known.leaving_since = world_.agenda.now();
  known.gone = change.deleted;
  known.changed_at = world_.agenda.now();
}

}  // namespace relight::sim
