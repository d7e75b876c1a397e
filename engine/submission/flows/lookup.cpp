#include "engine/submission/flows/lookup.hpp"

#include <fmt/format.h>

#include <memory>
#include <tuple>

#include "engine/submission/eviction_event.hpp"
#include "engine/submission/marks.hpp"
#include "engine/submission/receipt.hpp"

namespace relight {
namespace {

// One attempt has two pods only if its name changed between starts. The one that can run is the one that counts.
auto rank_of(const Json& pod) { return std::tuple(attempt_of(pod), !is_terminating(pod), !has_our_gate(pod)); }

// It was only recorded, and its own submitter may have released it since.
bool is_only_recorded(const Submission& record) { return is_foreign(record) && is_unreleased(record.state); }

bool is_news(const Json& pod, const std::optional<Submission>& journaled) {
  if (journaled && is_only_recorded(*journaled)) return uid_of(pod) == journaled->pod_uid;
  if (!journaled || attempt_of(pod) > journaled->attempt) return true;
  if (attempt_of(pod) < journaled->attempt) return false;
  if (journaled->state == State::rolled_back || journaled->state == State::cancelled) return true;
  return label_of(pod, label::app) != journaled->app_id && !view_driver(pod).ending;
}

bool is_news(const Submission& receipt, const std::optional<Submission>& journaled) {
  if (!journaled || receipt.attempt != journaled->attempt) return !journaled || receipt.attempt > journaled->attempt;
  // Another journal may call a pod lost that this one knows never to have run.
  const bool is_same_pod = receipt.pod_uid == journaled->pod_uid;
  return journaled->state == State::rolled_back && !(is_same_pod && receipt.state == State::lost);
}

bool is_lost(const std::optional<Submission>& journaled, const std::string& pod_uid) {
  return journaled && journaled->state == State::lost && journaled->pod_uid == pod_uid;
}

void take_in_pod(const Json& pod, Latest& latest) {
  if (!view_driver(pod).ending) latest.unended_pod = object_name(pod);
  if (!is_lost(latest.journaled, uid_of(pod))) return;
  DriverView driver = view_driver(pod, latest.journaled->driver_container, latest.journaled->deletion_seen);
  if (driver.ending && is_known_outcome(driver.ending->state)) latest.correction = std::move(driver);
}

void take_in_receipt(Submission receipt, Latest& latest) {
  if (is_lost(latest.journaled, receipt.pod_uid) && is_known_outcome(receipt.state) && !latest.correction) {
    latest.correction = DriverView{.started_at = receipt.started_at, .ending = ending_in(receipt)};
  }
  // A pod says more of itself than its receipt does.
  const auto& found = latest.found;
  const bool pod_says_it = found && (found->attempt > receipt.attempt ||
                                     (found->pod_uid == receipt.pod_uid && found->state == receipt.state));
  if (!pod_says_it && is_news(receipt, latest.journaled)) latest.receipt = std::move(receipt);
}

// After the pods, so that one which goes meanwhile has left it.
void complete_from_receipt(RetryingClient& client, const std::string& cluster, const Identity& identity, Latest latest,
                           Callback<Latest> done) {
  client.get(receipt_path(identity.ns, identity.id_label), [=, done = std::move(done)](const Reply& lease) mutable {
    if (!lease.ok() && !is_refusal(lease)) return done(read_failure("look for this id's receipt", lease));
    auto receipt = read_receipt(lease.body, cluster, lease.date.value_or(Instant()));
    if (receipt && receipt->id == identity.id) take_in_receipt(std::move(*receipt), latest);
    done(std::move(latest));
  });
}

void describe_with_events(RetryingClient& client, Submission shown, const Ending& ending, Callback<Submission> done) {
  const std::string path = eviction_events_path(shown.ns, shown.pod_uid);
  client.get(path, [ending, shown = std::move(shown), done = std::move(done)](const Reply& events) mutable {
    if (!events.ok() && !is_refusal(events)) return done(read_failure("list the Events of the driver's pod", events));
    take_ending(after_eviction_events(ending, events.body), shown);
    done(std::move(shown));
  });
}

void catch_up_within(int rounds, Engine& engine, const Identity& identity, bool trust_watch, Callback<Latest> done) {
  if (rounds == 0) return done(fail(Error::Kind::unsettled, "other processes keep changing this id's submission"));
  find_latest(engine, identity, trust_watch, [=, &engine, done = std::move(done)](Result<Latest> latest) {
    if (!latest || (!latest->receipt && !latest->correction)) return done(std::move(latest));
    const auto look_again = [=, &engine] {
      if (const auto& failure = engine.journal.failure()) return done(tl::unexpected(*failure));
      catch_up_within(rounds - 1, engine, identity, false, done);
    };
    if (latest->correction) {
      return engine.active.run(*latest->journaled, {.pod = {latest->correction}}, {},
                               [look_again](const Outcome& /*outcome*/) { look_again(); });
    }
    insert_row(engine, {*latest->receipt, latest->journaled}, [=](const Result<std::optional<Submission>>& stored) {
      stored ? look_again() : done(tl::unexpected(stored.error()));
    });
  });
}

}  // namespace

bool Latest::attempt_has_ended() const {
  return found && journaled && found->attempt == journaled->attempt && is_final(journaled->state) &&
         journaled->state != State::rolled_back;
}

const std::optional<Submission>& Latest::current() const {
  return receipt ? receipt : found && !attempt_has_ended() ? found : journaled;
}

std::optional<Submission> Latest::shown() const {
  std::optional<Submission> record = current();
  if (correction && &current() == &journaled) take_ending(*correction->ending, *record);
  return record;
}

void find_latest(Engine& engine, const Identity& identity, bool trust_watch, Callback<Latest> done) {
  const Query query{.cluster = engine.cluster, .namespaces = {identity.ns}, .id = identity.id};
  engine.journal.find_first(query, [=, &engine, done = std::move(done)](Result<std::optional<Submission>> journaled) {
    if (!journaled) return done(tl::unexpected(journaled.error()));
    if (trust_watch && engine.is_surely_absent && engine.is_surely_absent(identity.id_label))
      return done(Latest{std::move(*journaled)});
    complete_from_cluster(engine.client, engine.cluster, identity, std::move(*journaled), done);
  });
}

void catch_up(Engine& engine, const Identity& identity, bool trust_watch, Callback<Latest> done) {
  constexpr int most_rounds = 8;
  catch_up_within(most_rounds, engine, identity, trust_watch, std::move(done));
}

void complete_from_cluster(RetryingClient& client, const std::string& cluster, const Identity& identity,
                           std::optional<Submission> journaled, Callback<Latest> done) {
  auto latest = std::make_shared<Latest>(Latest{std::move(journaled)});
  if (latest->journaled && !is_final(latest->journaled->state) && !is_only_recorded(*latest->journaled))
    return done(std::move(*latest));

  auto newest = std::make_shared<Json>();
  RetryingClient::Listing listing{core_collection(identity.ns, "pods"),
                                  fmt::format("{}%3D{}", label::id, identity.id_label)};
  listing.on_item = [latest, newest, id = identity.id](const Json& pod) {
    if (attempt_of(pod) < 1 || annotation_of(pod, annotation::id) != id) return;
    take_in_pod(pod, *latest);
    if (newest->is_null() || rank_of(*newest) < rank_of(pod)) *newest = pod;
  };
  client.list(listing, [=, &client, done = std::move(done)](const Reply& reply) {
    if (!reply.ok()) {
      return done(read_failure("look for this id among the pods of " + identity.ns, reply));
    }
    if (newest->is_null() || !is_news(*newest, latest->journaled))
      return complete_from_receipt(client, cluster, identity, std::move(*latest), done);
    describe_pod(client, cluster, *newest, [=, &client](Result<Submission> found) {
      if (!found) return done(tl::unexpected(found.error()));
      latest->found = std::move(*found);
      complete_from_receipt(client, cluster, identity, std::move(*latest), done);
    });
  });
}

void describe_pod(RetryingClient& client, const std::string& cluster, const Json& pod, Callback<Submission> done) {
  const DriverView driver = view_driver(pod);
  if (driver.ending && driver.ending->rests_on_events)
    return describe_with_events(client, submission_shown_by(pod, true, cluster), *driver.ending, std::move(done));
  if (has_our_gate(pod) || driver.started) return done(submission_shown_by(pod, !has_our_gate(pod), cluster));
  client.get(latch_path_of(pod), [pod, cluster, done = std::move(done)](const Reply& latch) {
    if (!latch.ok() && !latch.is(404)) {
      return done(read_failure("read the conf ConfigMap of " + title_of("Pod", pod), latch));
    }
    done(submission_shown_by(pod, latch.ok() && is_owned_by(latch.body, uid_of(pod)) && !is_blocker(latch.body),
                             cluster));
  });
}

void insert_start(Engine& engine, NewRow row, Callback<std::optional<Submission>> done) {
  Submission& record = row.record;
  if (record.kubernetes_user.empty()) record.kubernetes_user = engine.active.kubernetes_user();
  if (!record.quota_wait || record.state != State::accepted) return insert_row(engine, std::move(row), std::move(done));
  const std::optional<Submission>& before = row.follows;
  const bool inherits_place = before && before->state == State::rolled_back && before->keeps_place() &&
                              engine.clock.now().on_server() <= before->quota_wait->place_kept_until;
  if (inherits_place) {
    record.quota_wait->place = before->place_in_queue();
    if (before->cause.code == Cause::Code::quota) record.quota_wait->deadline = before->quota_wait->deadline;
  }
  const std::string ns = record.ns;
  auto insert = [&engine, row = std::move(row), done = std::move(done)](bool is_queued) mutable {
    if (is_queued) {
      row.record.state.enter(State::queued);
      row.record.cause = "it has joined the queue for quota";
    }
    insert_row(engine, std::move(row), std::move(done));
  };
  inherits_place ? insert(true) : engine.quota_queue.is_needed(ns, std::move(insert));
}

void insert_row(Engine& engine, NewRow row, Callback<std::optional<Submission>> done) {
  Change change{
      .submission = std::move(row.record), .details = std::move(row.details), .for_a_cancel = row.for_a_cancel};
  Submission& record = change.submission;
  record.owner = engine.self.owner;
  change.entry = {engine.clock.now().wall, record.state, row.actor.value_or(engine.self.actor), record.cause.message};
  // A pod does not say when it was released, and its start timeout must not run from its creation.
  if (record.state == State::released) begin_start_timeout(record, engine.clock.now());
  if (const auto& follows = row.follows) {
    change.follows = {follows->row, follows->revision};
    // One pod keeps one row when this journal goes from recording it to owning it.
    change.rewrites = is_only_recorded(*follows) && follows->pod_uid == record.pod_uid;
    if (change.rewrites) std::tie(record.row, record.revision) = std::tie(follows->row, follows->revision);
  }
  engine.journal.commit(std::move(change), [&engine, done = std::move(done)](Result<CommitResult> result) {
    if (!result) return done(tl::unexpected(result.error()));
    switch (result->kind) {
      case CommitResult::Kind::applied:
        if (!is_final(result->stored.state)) return done(std::move(result->stored));
        return engine.active.run(std::move(result->stored), {goal::CompleteEnd{}}, {},
                                 [done](Outcome outcome) { done(std::move(outcome.record)); });
      case CommitResult::Kind::superseded:
      case CommitResult::Kind::conflict: return done(std::nullopt);
      case CommitResult::Kind::queue_full:
        return done(tl::unexpected(
            Error{.message = fmt::format("the namespace's queue for quota is at its limit of {}", longest_queue),
                  .overloaded = true,
                  .is_of_quota = true}));
      case CommitResult::Kind::no_space: break;
    }
    done(tl::unexpected(
        Error{Error::Kind::failed,
              "the journal's file system is nearly full, so it takes no new submission; free some space", true}));
  });
}

}  // namespace relight
