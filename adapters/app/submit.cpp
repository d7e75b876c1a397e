#include "adapters/app/submit.hpp"

#include <fmt/format.h>

#include <deque>
#include <utility>

#include "adapters/base/crypto.hpp"
#include "adapters/base/identity.hpp"
#include "adapters/base/log.hpp"
#include "adapters/base/text.hpp"
#include "adapters/handoff/spark_renderer.hpp"
#include "engine/controllers/quota/controller.hpp"
#include "engine/k8s/replies.hpp"

namespace relight::app {
namespace {

// The Kubeflow operator soon gives an id up, and comes back with another.
constexpr Millis rest_resume_window = std::chrono::seconds(30);

class PlanRenderer {
 public:
  PlanRenderer(Session& session, spark::Application application, spark::ConfMapKeys known_keys, bool strict)
      : session_(session),
        application_(std::move(application)),
        known_keys_(std::move(known_keys)),
        strict_(strict),
        real_spark_(session.loop, session.client) {}

  // Reads the ConfigMaps of spark.relight.confConfigMap from `next` on, and then builds the plan.
  void render(const StartNames& names, const Callback<Plan>& done, std::size_t next = 0) {
    if (next == application_.conf_config_maps.size()) return build_plan(names, done);
    const std::string& ns = application_.job.ns;
    const std::string& name = application_.conf_config_maps[next];
    if (known_keys_.contains(name)) {
      keys_[name] = known_keys_.at(name);
      return render(names, done, next + 1);
    }
    session_.retrying.get(core_collection(ns, "configmaps") + "/" + name, [=, this](const Reply& reply) {
      const std::string title = fmt::format("the ConfigMap {}/{} of spark.relight.confConfigMap", ns, name);
      if (reply.ok()) {
        keys_[name] = config_map_keys(reply.body);
      } else if (!reply.is(404)) {
        return done(read_failure("read " + title, reply));
      } else if (application_.job.wait_for_mounts == Millis(0)) {
        return done(
            fail(Error::Kind::bad_input, title + " does not exist; create it, or set spark.relight.waitForMounts"));
      }
      render(names, done, next + 1);
    });
  }

 private:
  void build_plan(const StartNames& names, const Callback<Plan>& done) {
    for (const std::string& warning : spark::unused_conf_files(keys_)) {
      if (strict_) return done(fail(Error::Kind::bad_input, warning));
      if (!warned_) log::warning(harmless(warning));
    }
    warned_ = true;
    if (application_.needs_spark) {
      log::info("Real Spark builds this submission, because " + harmless(*application_.needs_spark));
      return real_spark_.render(application_, names, keys_, [done](Result<Plan> built) {
        if (!built) return done(std::move(built));
        for (const std::string& file : built->uploads) {
          log::info(fmt::format("Spark uploaded {}, which Relight will not remove", harmless(file)));
        }
        done(std::move(built));
      });
    }
    Result<Plan> plan;
    try {
      plan = spark::render(application_, names, session_.loop.now().wall, keys_);
    } catch (const BadInput& error) {
      plan = fail(Error::Kind::bad_input, error.what());
    }
    done(std::move(plan));
  }

  Session& session_;
  const spark::Application application_;
  const spark::ConfMapKeys known_keys_;
  const bool strict_;
  spark::ConfMapKeys keys_;
  bool warned_ = false;
  handoff::SparkRenderer real_spark_;
};

}  // namespace

SubmitRequest submit_request(Session& session, spark::Application application, Requester requester) {
  const Job& job = application.job;
  const std::string id = job.id ? *job.id : requester.id ? *requester.id : random_hex(32);
  const bool is_rest = requester.origin == api_origin;
  SubmitRequest request{.job = job,
                        .identity = {job.ns, id, id_label(job.ns, id)},
                        .caller = {session.cluster, requester.actor, requester.origin,
                                   is_rest ? rest_resume_window : default_resume_window},
                        .wait = application.wait && !is_rest};
  const auto renderer = std::make_shared<PlanRenderer>(session, std::move(application),
                                                       std::move(requester.applied_with_it), requester.strict);
  request.render = [renderer, ns = request.job.ns, id](int attempt, const std::optional<std::string>& app_id,
                                                       const Callback<Plan>& done) {
    renderer->render({name_token(ns, id, attempt), app_id ? *app_id : random_app_id()}, done);
  };
  return request;
}

Plan preview_plan(Session& session, const SubmitRequest& request) {
  Plan rendered = session.await<Plan>([&](const Callback<Plan>& done) { request.render(1, std::nullopt, done); });
  return *accept({request.job, request.identity, request.caller, 1, session.loop.now()}, std::move(rendered)).plan();
}

std::vector<std::string> config_map_keys(const Json& config_map) {
  std::vector<std::string> keys;
  for (const char* part : {"data", "binaryData"}) {
    for (const auto& file : field(config_map, {part}).items()) keys.push_back(file.key());
  }
  return keys;
}

void submit_in_order(Session& session, CommandEngine& command, const TitledRequests& requests,
                     const SubmitObserver& observer) {
  if (requests.empty()) return;
  Manager manager(command.engine(), Manager::Mode::for_ever, log::warning);
  manager.add<quota::Controller>(command.engine(), quota::Controller::Options{});
  std::deque<Submitter> submitters;
  std::vector<Subscription> timers;
  std::size_t begun = 1;
  std::size_t ended = 0;
  // On a later turn, since this is called from inside the engine.
  const auto begin_after = [&](std::size_t position) {
    if (begun != position + 1 || begun == submitters.size()) return;
    timers.push_back(session.loop.after(Millis(0), [&, next = begun++] { submitters[next].begin(); }));
  };
  for (auto [title, request] : requests) {
    const std::size_t position = submitters.size();
    request.progress = observer.on_added(title, request.wait);
    request.progress.on_record = [&, position, show = request.progress.on_record](const Submission& record) {
      show(record);
      if (is_live(record.state) || record.state == State::queued) begin_after(position);
    };
    submitters.emplace_back(command.engine(), std::move(request), [&, position](const Result<Submitted>& result) {
      observer.on_ended(position, result);
      begin_after(position);
      if (++ended == submitters.size()) session.loop.stop();
    });
  }
  command.handle_signals([&] {
    for (Submitter& submitter : submitters) submitter.interrupt();
  });
  command.engine().active.learn_kubernetes_user();
  submitters.front().begin();
  session.loop.run();
}

}  // namespace relight::app
