#include "adapters/app/apply_checks.hpp"

#include <fmt/format.h>

#include "adapters/base/log.hpp"
#include "adapters/base/text.hpp"
#include "adapters/spark/inputs.hpp"
#include "adapters/spark/redaction.hpp"
#include "engine/k8s/replies.hpp"
#include "engine/submission/marks.hpp"

namespace relight::app {
namespace {

std::vector<std::string> secrets_in(const Resource& object, const spark::Settings& settings = {}) {
  return spark::Redactor(settings).secrets_of({.pod = object}, Json::array());
}

// Not a full quota, which is temporary, nor an RBAC denial: the driver's account creates executors, not this user.
bool is_lasting_denial(const Reply& reply) {
  const Cause::Code cause = code_of(reply);
  return reply.is(403) && cause != Cause::Code::quota && cause != Cause::Code::forbidden;
}

}  // namespace

// Server-side apply removes what an earlier apply wrote and this one leaves out, and keeps what others wrote.
Request server_side_apply(const Resource& object) {
  return {.method = "PATCH",
          .path = object.path() + "?fieldManager=relight&force=true",
          .body = to_text(object.body),
          .content_type = "application/apply-patch+yaml",
          .secrets = secrets_in(object)};
}

Failure apply_failure(Error::Kind kind, const Resource& object, const Reply& reply) {
  return Failure({kind, describe_failure("apply " + title_of(object), reply)});
}

Reply ApplyChecks::ask(const Request& request) {
  if (needs_server_) return session_.send(request);
  if (gave_up_) return {};
  Reply reply = session_.await<Reply>([&](const Callback<Reply>& done) { session_.client.send(request, done); });
  gave_up_ = !reply.ok() && !is_refusal(reply);
  if (gave_up_) log::warning(harmless(describe_failure("have the API server check the manifest", reply)));
  return reply;
}

// The server drops a field that it does not know, with a warning, unless it is asked to be strict.
Reply ApplyChecks::try_create(const Resource& object, std::vector<std::string> secrets) {
  Request request = dry_create(object, std::move(secrets));
  if (strict_) request.path += "&fieldValidation=Strict";
  return ask(request);
}

void ApplyChecks::check_data_object(const Resource& object) {
  Request request = server_side_apply(object);
  request.path = as_dry_run(request.path);
  const Reply reply = ask(request);
  if (reply.is(422)) throw apply_failure(Error::Kind::bad_input, object, reply);
  if (reply.ok() || reply.is(400) || gave_up_) return;  // a 400 is from a webhook that takes no dry runs
  if (needs_server_) throw apply_failure(Error::Kind::failed, object, reply);
  log::warning(harmless(apply_failure(Error::Kind::failed, object, reply).what()));
}

// Any other refusal, such as a quota's, depends on the moment and is left to the real create.
void ApplyChecks::check_driver(const Plan& plan) {
  const Reply reply = try_create(plan.pod, plan.secrets);
  const std::string failure = describe_failure("create " + title_of(plan.pod), reply);
  if (reply.is(422) || code_of(reply) == Cause::Code::undecodable) throw Failure({Error::Kind::bad_input, failure});
  if (needs_server_ && !reply.ok() && !is_refusal(reply)) throw Failure({Error::Kind::failed, failure});
  if (!needs_server_ && is_refusal(reply) && !reply.is(409)) log::warning(harmless(failure));
}

void ApplyChecks::check_companions(const Plan& plan) {
  for (const Resource* object : plan.in_order()) {
    if (object != &plan.pod && object != &plan.latch && !object->may_exist) check_companion(*object, plan);
  }
}

void ApplyChecks::check_companion(const Resource& object, const Plan& plan) {
  const Reply reply = try_create(object, plan.secrets);
  const Cause::Code cause = code_of(reply);
  if (reply.ok() || (cause != Cause::Code::invalid && cause != Cause::Code::forbidden)) return;
  // A repeat meets its own Service, whose node port is taken.
  if (reply.is(422) && ask({.method = "GET", .path = object.path()}).ok()) return;
  const std::string failure = describe_failure("create " + title_of(object), naming_a_missing_kind(object.body, reply));
  if (!reply.is(403) && !reply.is(404)) throw Failure({Error::Kind::bad_input, failure});
  if (needs_server_) throw Failure({Error::Kind::failed, failure});
  log::warning(harmless(failure));
}

// Only the driver creates executors, so without this nobody would hear what the server says of them.
void ApplyChecks::check_executors(const manifest::Entry& entry) {
  const std::optional<Resource>& pod = entry.application.executor;
  if (!pod) return;
  const Reply reply = try_create(*pod, secrets_in(*pod, entry.application.inputs->settings));
  if (code_of(reply) == Cause::Code::undecodable)
    throw Failure({Error::Kind::bad_input, describe_failure("create executors", reply)});
  if (!reply.is(422) && !is_lasting_denial(reply)) return;
  const std::string fault = "no executor can be created: " + reply.message;
  if (strict_) throw Failure({Error::Kind::bad_input, fault});
  log::warning(harmless(fmt::format("{}: {}", entry.title, fault)));
}

void ApplyChecks::check_name_is_free(const manifest::Entry& entry) {
  const Job& job = entry.application.job;
  if (job.id || !entry.pod_name || !needs_server_) return;
  const Reply reply = session_.get(core_collection(job.ns, "pods") + "/" + name_for_url(*entry.pod_name));
  if (!reply.ok() || is_terminating(reply.body)) return;
  const std::string id = annotation_of(reply.body, annotation::id);
  throw Failure({Error::Kind::bad_input, fmt::format("{} already exists{}", title_of("Pod", reply.body),
                                                     id.empty() ? "" : ", as the driver of the submission " + id)},
                has_our_gate(reply.body) ? "It is not released; if its submitter died, `relight recover` takes it back."
                                         : "Delete the pod to run it again, or give each run an --id.");
}

}  // namespace relight::app
