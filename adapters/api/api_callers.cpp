#include <fmt/format.h>

#include "adapters/api/api.hpp"
#include "adapters/api/replies.hpp"

// What the routes ask Kubernetes about their callers.
namespace relight::api {

template <class Answer>
void Api::review(const Call& call, const std::function<void(Callback<Answer>)>& ask,
                 std::function<void(const Answer&)> next) {
  if (const auto room = check_room(call->request); !room) return call->respond(error_reply(room.error()));
  ask([call, next = std::move(next),
       leave = admit(call->request, [](const http::Response&) {})](const Result<Answer>& answer) {
    leave({});
    answer ? attempt(call, [&] { next(*answer); }) : call->respond(error_reply(answer.error()));
  });
}

void Api::identify(const Call& call) {
  review<Subject>(
      call, [&](const Callback<Subject>& done) { reviews_.identify(call->principal.token_to_review, done); },
      [this, call](const Subject& subject) {
        if (!subject) return call->respond(unauthorized("Kubernetes does not know this token"));
        call->principal = Principal::of(subject, call->request);
        route(call);
      });
}

void Api::authorize(const Call& call, const std::vector<Permission>& permissions,
                    const std::vector<std::string>& namespaces, const OnGrants& next) {
  const Subject& subject = call->principal.subject;
  if (!subject) return next(std::vector<Grant>(permissions.size()));
  review<std::vector<Grant>>(
      call,
      [&](const Callback<std::vector<Grant>>& done) {
        find_grants(reviews_, backend_, subject, permissions, namespaces, done);
      },
      next);
}

// A namespace that is named is refused whatever it holds. Any other is passed over, so another team's id is unknown.
void Api::narrow_to_caller(const Call& call, const Permission& own, const OnScope& next) {
  const std::vector<std::string> asked = namespaces_of(call->request);
  authorize(call, {own, permission::to_read(), permission::to_see_logs()}, asked,
            [=](const std::vector<Grant>& grants) {
              if (call->request.query.contains("namespace")) {
                for (const std::string& ns : asked) require(grants[0], call->principal, own, ns);
              }
              next(covered_by(grants[0], grants[1], asked), grants[0], grants[2]);
            });
}

void Api::require(const Grant& grant, const Principal& principal, const Permission& permission, const std::string& ns,
                  const std::string& id) {
  if (grant.covers(ns)) return;
  throw BadRequest(code::forbidden,
                   fmt::format("Kubernetes does not let {} {} {}{}{}", text_field(*principal.subject, {"user"}),
                               permission.verb, permission.resource, ns.empty() ? "" : " in the namespace ", ns),
                   id);
}

}  // namespace relight::api
