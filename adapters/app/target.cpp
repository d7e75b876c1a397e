#include "adapters/app/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "adapters/app/source.hpp"
#include "adapters/base/identity.hpp"
#include "adapters/base/log.hpp"
#include "adapters/base/target.hpp"
#include "engine/k8s/replies.hpp"
#include "engine/submission/flows/driver_cache.hpp"
#include "engine/submission/flows/flows.hpp"
#include "engine/submission/flows/lookup.hpp"
#include "engine/submission/marks.hpp"
#include "engine/submission/resources.hpp"
#include "store/advice.hpp"
#include "store/audit.hpp"

namespace relight::app {
namespace {

struct PodName {
  std::string ns;
  std::string name;
};

std::optional<PodName> as_pod_name(const std::string& target) {
  const std::size_t colon = target.find(':');
  if (colon == std::string::npos) return std::nullopt;
  PodName pod{target.substr(0, colon), target.substr(colon + 1)};
  return name_for_url(pod.ns) == pod.ns && name_for_url(pod.name) == pod.name ? std::optional(pod) : std::nullopt;
}

std::optional<Submission> latest_attempt(Session& session, const std::string& ns, const std::string& id,
                                         const std::optional<Submission>& journaled) {
  const auto look = [&](const Callback<Latest>& done) {
    complete_from_cluster(session.retrying, session.cluster, {ns, id, id_label(ns, id)}, journaled, done);
  };
  return session.await<Latest>(look).shown();
}

// The id's label is a hash that includes the namespace, so -A has to go by the annotation.
std::set<std::string> namespaces_to_search(const ConfigFlags& flags, const std::string& target, Session& session) {
  if (!flags.namespaces.empty()) return {flags.namespaces.begin(), flags.namespaces.end()};
  if (!flags.all_namespaces) {
    const auto pod = as_pod_name(target);
    return {pod ? pod->ns : session.default_namespace};
  }
  std::set<std::string> found;
  session.list({"/api/v1/pods", label::id, true, [&](const Json& pod) {
                  if (annotation_of(pod, annotation::id) == target || object_name(pod) == target ||
                      label_of(pod, label::app) == target)
                    found.insert(namespace_of(pod));
                }});
  return found;
}

// If the user fixed the pod's name, a later submission than the journal's may hold it now.
std::optional<Submission> holder_of_name(Session& session, const PodName& name,
                                         const std::optional<Submission>& journaled) {
  if (journaled && !is_final(journaled->state)) return journaled;
  const Reply reply = session.get(core_collection(name.ns, "pods") + "/" + name.name);
  if (!reply.ok() && !reply.is(404)) {
    throw Failure({Error::Kind::failed, describe_failure(fmt::format("read Pod {}/{}", name.ns, name.name), reply)});
  }
  if (attempt_of(reply.body) < 1 || (journaled && journaled->pod_uid == uid_of(reply.body))) return journaled;
  return session.await<Submission>(
      [&](const Callback<Submission>& done) { describe_pod(session.retrying, session.cluster, reply.body, done); });
}

// By its pod's bare name, or its application id.
std::optional<Submission> driver_called(Session& session, const std::string& ns, const std::string& name) {
  if (name_for_url(name) != name) return std::nullopt;
  constexpr std::size_t app_id_length = 38;
  std::string pod_name = name;
  if (name.starts_with("spark-") && name.size() == app_id_length) {
    session.list({core_collection(ns, "pods"), fmt::format("{}%3D{}", label::app, name), true,
                  [&](const Json& pod) { pod_name = object_name(pod); }});
  }
  return holder_of_name(session, {ns, pod_name}, std::nullopt);
}

// A SparkApplication that is suspended, or waits for its daemon, has neither a row nor a pod. This stands for its row.
std::optional<Submission> resource_named(Session& session, const std::set<std::string>& namespaces,
                                         const std::string& name) {
  if (name_for_url(name) != name) return std::nullopt;
  for (const std::string& ns : namespaces) {
    for (const ApplicationKind& kind : {kubeflow_application, apache_application}) {
      const Reply reply = session.get(kind.path(ns, name));
      if (!reply.ok()) continue;
      const std::string state = text_field(reply.body, {"status", "applicationState", "state"}) +
                                text_field(reply.body, {"status", "currentState", "currentStateSummary"});
      return Submission{
          .cluster = session.cluster,
          .ns = ns,
          .id = name,
          .app_name = name,
          .origin = resource_origin,
          .labels = {{kind.name_label, name}},
          .accepted_at = created_at(reply.body),
          .cause = fmt::format("its SparkApplication {}, and neither this journal nor a pod has a run of it",
                               state.empty() ? "has no status" : "is " + state)};
    }
  }
  return std::nullopt;
}

// Why the cluster had to be asked.
std::string not_in_journal(const ConfigFlags& flags, const std::string& target) {
  const std::filesystem::path path = journal_path(flags.journal);
  return std::filesystem::exists(path) ? fmt::format("no submission \"{}\" is in the journal {}", target, path.string())
                                       : fmt::format("the journal {} does not exist", path.string());
}

kube::Connection connection_for_status(const ConfigFlags& flags, const std::string& target, bool is_journaled) {
  try {
    return connection_for(flags);
  } catch (const BadInput& error) {
    if (is_journaled) throw;
    throw UnknownTarget(
        fmt::format("{}, and no cluster can be asked: {}", not_in_journal(flags, target), error.what()));
  }
}

// An unfinished row is its id's latest attempt. After a final one, another journal may have started the next.
Submission find_for_status(const ConfigFlags& flags, const std::string& target, bool is_guess) {
  const std::optional<Located> journaled = locate_in_journal(flags, target);
  const bool cluster_chosen = flags.kubeconfig || flags.context;
  if (journaled && !is_final(journaled->record.state) && !cluster_chosen) return journaled->record;
  try {
    Session session(connection_for_status(flags, target, journaled.has_value()),
                    journaled || is_guess ? RetryingClient::Retries::no : RetryingClient::Retries::yes);
    return locate(flags, target, session).record;
  } catch (const Failure& failure) {
    if (!journaled && is_guess) throw UnknownTarget(failure.what());
    if (!journaled) throw Failure({failure.kind, fmt::format("{}; {}", not_in_journal(flags, target), failure.what())});
    log::warning(fmt::format("this is the journal's word alone: {}", failure.what()));
  } catch (const BadInput&) {  // there is no cluster to ask, or it is another one
    if (!journaled || cluster_chosen) throw;
  }
  return journaled->record;
}

// The pod of an attempt that is over must not stand for a later attempt of its id.
bool names_an_ended_attempt(const Located& located) {
  return located.by_pod && is_final(located.record.state) && located.record.state != State::rolled_back;
}

}  // namespace

std::optional<Located> locate_in_journal(const ConfigFlags& flags, const std::string& target,
                                         const std::optional<std::string>& cluster) {
  const std::filesystem::path path = journal_path(flags.journal);
  if (!std::filesystem::exists(path)) return std::nullopt;
  store::Audit audit(path);
  auto start = find_start(audit, {.cluster = cluster, .namespaces = flags.namespaces}, target);
  return start ? std::optional(Located{std::move(start->record), start->by_pod}) : std::nullopt;
}

Located locate(const ConfigFlags& flags, const std::string& target, Session& session) {
  const std::optional<Located> journaled = locate_in_journal(flags, target, session.cluster);
  if (journaled && !journaled->by_pod) {
    return {latest_attempt(session, journaled->record.ns, target, journaled->record).value_or(journaled->record)};
  }

  if (journaled && !as_pod_name(target)) return *journaled;

  std::vector<Submission> found;
  std::set<std::string> found_in;
  const std::set<std::string> searched =
      journaled ? std::set<std::string>() : namespaces_to_search(flags, target, session);
  for (const std::string& ns : searched) {
    if (auto latest = latest_attempt(session, ns, target, std::nullopt))
      found_in.insert(found.emplace_back(std::move(*latest)).ns);
  }
  require_one_namespace(found_in, target);
  if (!found.empty()) return {std::move(found.front())};

  if (const auto pod = as_pod_name(target)) {
    auto holder = holder_of_name(session, *pod, journaled ? std::optional(journaled->record) : std::nullopt);
    if (holder) return {std::move(*holder), true};
  }
  if (auto resource = resource_named(session, searched, target))
    return {.record = std::move(*resource), .has_no_run = true};
  for (const std::string& ns : searched) {
    if (auto driver = driver_called(session, ns, target)) return {std::move(*driver), true};
  }
  if (const auto elsewhere = locate_in_journal(flags, target)) {
    throw BadInput(
        fmt::format("\"{}\" was submitted to the cluster {}, not {}; choose that with --kubeconfig or --context",
                    target, elsewhere->record.cluster, session.cluster));
  }
  throw UnknownTarget(
      fmt::format("no submission \"{}\" is in the journal {}, or among Relight's pods in {}", target,
                  journal_path(flags.journal).string(),
                  flags.all_namespaces ? "any namespace" : fmt::format("namespace {}", fmt::join(searched, " or "))));
}

Story find_story(const ConfigFlags& flags, const std::string& target, bool is_guess) {
  const Submission record = find_for_status(flags, target, is_guess);
  if (is_of_resource(record) && record.pod_name.empty()) return {.record = record};
  const std::filesystem::path path = journal_path(flags.journal);
  if (std::filesystem::exists(path)) return store::Audit(path).story(record, wall_time());
  return {.record = record, .advice = store::advise(record, {}, wall_time())};
}

std::vector<Result<Outcome>> cancel_located(const ConfigFlags& flags, Session& session,
                                            const std::vector<Located>& targets) {
  std::vector<Result<Outcome>> results;
  std::vector<CancelTarget> runs;
  std::vector<std::size_t> places;  // of those, among the results
  for (const Located& located : targets) {
    Result<Outcome>& result = results.emplace_back(Outcome{located.record});
    if (names_an_ended_attempt(located)) continue;
    if (!located.has_no_run) {
      runs.push_back(
          {identity_of(located.record), located.by_pod ? std::optional(located.record.attempt) : std::nullopt});
      places.push_back(results.size() - 1);
      continue;
    }
    take_ending({State::cancelled, std::nullopt, "cancelled by " + actor_name()}, result->record);
    session.await<bool>([&](const Callback<bool>& done) {
      mark_as_cancelled(session.retrying, resource_path_of(located.record), actor_name(),
                        [&, done](const Result<bool>& marked) {
                          if (!marked) result = tl::unexpected(marked.error());
                          done(true);
                        });
    });
  }
  if (runs.empty()) return results;
  CommandEngine command(session, journal_path(flags.journal), examiner_for(flags.log_tail));
  std::vector<Result<Outcome>> outcomes = cancel_all(session, command.engine(), runs, std::nullopt);
  for (std::size_t at = 0; at < runs.size(); ++at) results[places[at]] = std::move(outcomes[at]);
  return results;
}

std::vector<Result<Outcome>> cancel_all(Session& session, Engine& engine, const std::vector<CancelTarget>& targets,
                                        std::optional<Millis> grace) {
  std::vector<Result<Outcome>> results(targets.size());
  std::size_t ended = 0;
  const auto cancel = [&](const Work& work) {
    const CancelTarget& target = targets.at(std::stoul(work.key));
    cancel_submission(engine, target.identity, {.grace = grace, .last_attempt = target.last_attempt},
                      [&, work](Result<Outcome> result) {
                        results.at(std::stoul(work.key)) = std::move(result);
                        ++ended == targets.size() ? session.loop.stop() : work.done({});
                      });
  };
  WorkQueue queue(session.loop, {most_reconciled_at_once, cancel});
  for (std::size_t at = 0; at < targets.size(); ++at) queue.add(std::to_string(at));
  session.loop.run();
  return results;
}

Outcome wait(const ConfigFlags& flags, const std::string& target, const Progress& progress) {
  Session session(connection_for(flags));
  const Located located = locate(flags, target, session);
  if (names_an_ended_attempt(located)) return {located.record};
  if (located.has_no_run) throw BadInput(located.record.cause.message);
  CommandEngine command(session, journal_path(flags.journal), examiner_for(flags.log_tail));
  command.handle_signals();
  return session.await<Outcome>([&](const Callback<Outcome>& done) {
    wait_for_submission(command.engine(), identity_of(located.record), progress, done);
  });
}

}  // namespace relight::app
