#include "adapters/cli/rendering.hpp"

#include <fmt/format.h>

#include "engine/retry.hpp"

namespace relight::cli {

Rendering::Rendering(Session& session, const spark::Application& application, const StartNames& trial)
    : session_(session), application_(application) {
  if (application.needs_spark) throw BadInput("this needs the spark renderer: " + *application.needs_spark);
  spark::render(application, trial, session.loop.now().wall, {});
}

void Rendering::read_conf_maps(std::size_t next, const StartNames& names, const Callback<Plan>& done) {
  if (next == application_.conf_config_maps.size()) return build_plan(names, done);
  const std::string& ns = application_.job.ns;
  const std::string& name = application_.conf_config_maps[next];
  session_.reader.get(core_collection(ns, "configmaps") + "/" + name, [=, this](const Reply& reply) {
    const std::string title = fmt::format("the ConfigMap {}/{} of spark.relight.confConfigMap", ns, name);
    if (reply.ok()) {
      std::vector<std::string>& keys = conf_map_keys_[name] = {};
      for (const char* part : {"data", "binaryData"}) {
        for (const auto& file : field(reply.body, {part}).items()) keys.push_back(file.key());
      }
    } else if (!reply.is(404)) {
      return done(fail(Error::Kind::failed, describe_failure("read " + title, reply)));
    } else if (application_.job.wait_for_mounts == Millis(0)) {
      return done(
          fail(Error::Kind::bad_input, title + " does not exist; create it, or set spark.relight.waitForMounts"));
    }
    read_conf_maps(next + 1, names, done);
  });
}

void Rendering::build_plan(const StartNames& names, const Callback<Plan>& done) {
  Result<Plan> plan;
  try {
    plan = spark::render(application_, names, session_.loop.now().wall, conf_map_keys_);
  } catch (const BadInput& error) {
    plan = fail(Error::Kind::bad_input, error.what());
  }
  done(std::move(plan));
}

void pass_to_spark(const spark::Arguments& /*arguments*/, const spark::Application& /*application*/) {
  throw BadInput("only cluster mode on Kubernetes is supported: give --master k8s://URL and --deploy-mode cluster");
}

}  // namespace relight::cli
