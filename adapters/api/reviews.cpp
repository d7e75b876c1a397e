#include "adapters/api/reviews.hpp"

#include <utility>

#include "adapters/base/crypto.hpp"

namespace relight::api {
namespace {

constexpr Millis answer_lifetime = std::chrono::seconds(10);
constexpr Millis longest_wait_to_be_sent = std::chrono::seconds(10);
constexpr std::size_t most_answers = 16384;
constexpr std::size_t most_unsent = 16384;
constexpr int most_reviews_in_flight = 8;  // they share their connection with the submissions

tl::unexpected<Error> no_review(const std::string& why) {
  return tl::unexpected(Error{.message = "cannot ask Kubernetes about the caller: " + why, .overloaded = true});
}

Request review_request(const std::string& version, const char* kind, const char* plural, Json spec) {
  return {"POST", "/apis/" + version + "/" + plural,
          to_text({{"apiVersion", version}, {"kind", kind}, {"spec", std::move(spec)}})};
}

Subject subject_in(const Json& status) {
  Json user = field(status, {"user"});
  if (field(status, {"authenticated"}) != true || text_field(user, {"username"}).empty()) return nullptr;
  user["user"] = user["username"];
  user.erase("username");
  return std::make_shared<const Json>(std::move(user));
}

}  // namespace

void Reviews::identify(const std::string& token, const Callback<Subject>& done) {
  Request request = review_request("authentication.k8s.io/v1", "TokenReview", "tokenreviews", {{"token", token}});
  request.secrets = {token};
  ask(tokens_, std::move(request),
      [done](const Result<Status>& status) { done(status.map([](const Status& its) { return subject_in(*its); })); });
}

void Reviews::allows(const Subject& subject, const Permission& permission, const std::string& ns, bool is_survey,
                     const Callback<bool>& done) {
  const auto& [verb, resource, group] = permission;
  const std::size_t slash = resource.find('/');
  Json spec = *subject;
  if (slash == 0) {
    spec["nonResourceAttributes"] = {{"verb", verb}, {"path", resource}};
  } else {
    spec["resourceAttributes"] = {{"verb", verb},
                                  {"namespace", ns},
                                  {"group", group},
                                  {"resource", resource.substr(0, slash)},
                                  {"subresource", slash == resource.npos ? "" : resource.substr(slash + 1)}};
  }
  ask(is_survey ? surveys_ : permissions_,
      review_request("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", std::move(spec)),
      [done](const Result<Status>& status) {
        done(status.map([](const Status& its) { return field(*its, {"allowed"}) == true; }));
      });
}

// A question is known by its digest, so that no token is kept.
void Reviews::ask(Lane& lane, Request request, Callback<Status> done) {
  const Millis now = clock_.now().steady;
  for (; !lane.expiries.empty() && (lane.expiries.front().first <= now || lane.expiries.size() > most_answers);
       lane.expiries.pop_front())
    lane.answers.erase(lane.expiries.front().second);
  std::string digest = sha256_hex(request.body);
  if (const auto kept = lane.answers.find(digest); kept != lane.answers.end()) return done(kept->second);
  if (lane.unsent.size() >= most_unsent) return done(no_review("too many reviews are waiting"));
  std::vector<Callback<Status>>& waiting = lane.waiting[digest];
  waiting.push_back(std::move(done));
  if (waiting.size() > 1) return;
  lane.unsent.push_back({std::move(digest), std::move(request), now});
  send_more(lane);
}

void Reviews::send_more(Lane& lane) {
  while (lane.in_flight < most_reviews_in_flight && !lane.unsent.empty()) {
    Question question = std::move(lane.unsent.front());
    lane.unsent.pop_front();
    if (clock_.now().steady - question.asked_at > longest_wait_to_be_sent) {
      answer(lane, question.digest, no_review("the API server is too slow"));
      continue;
    }
    ++lane.in_flight;
    cluster_.send(std::move(question.request), [this, &lane, digest = question.digest](const Reply& reply) {
      --lane.in_flight;
      const Json& status = field(reply.body, {"status"});
      answer(lane, digest,
             reply.ok() ? Result<Status>(std::make_shared<const Json>(status)) : no_review(reply.message));
      send_more(lane);
    });
  }
}

void Reviews::answer(Lane& lane, const std::string& digest, const Result<Status>& status) {
  if (status) {
    lane.answers[digest] = *status;
    lane.expiries.emplace_back(clock_.now().steady + answer_lifetime, digest);
  }
  const auto waiting = lane.waiting.extract(digest);
  for (const Callback<Status>& done : waiting.mapped()) done(status);
}

}  // namespace relight::api
