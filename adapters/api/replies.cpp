#include "adapters/api/replies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "relight/record_json.hpp"

namespace relight::api {
namespace {

Code code_of_rollback(const SubmissionResult& answer) {
  switch (answer.refused_with) {
    case 400:  // it could not decode the object
    case 413:
    case 422: return answer.pod_refused ? code::invalid_template : code::invalid_arguments;
    case 404: return code::invalid_arguments;  // there is no such namespace
    case 409: return answer.pod_refused ? code::pod_exists : code::internal;
    case 429: return code::overloaded;
    default: return code::internal;
  }
}

std::string success_message(const SubmissionResult& answer, bool dry_run) {
  const State state = answer.record.state;
  if (state == State::queued)
    return "it waits for " +
           (answer.waiting_for.empty() ? "quota: " + answer.record.cause.message : answer.waiting_for);
  if (answer.is_repeat && is_final(state))
    return fmt::format("this id has ended as {}, so nothing was started", name_of(state));
  if (answer.is_repeat) return "this id has a driver already, so nothing was started";
  return dry_run ? "the API server would take this submission; nothing was created" : "the driver was released";
}

}  // namespace

http::Response error_reply(Code code, const std::string& message, const std::string& id, std::string_view cause) {
  http::Response reply{
      code.status,
      to_text({{"submission_id", id},
               {"status", code.status},
               {"error_code", code.name},
               {"message", message},
               {"cause", cause.empty() ? Json() : Json(cause)},
               {"timestamp", format_timestamp(std::chrono::floor<Millis>(std::chrono::system_clock::now()))}})};
  if (code.status == code::overloaded.status) reply.headers["Retry-After"] = "1";
  return reply;
}

http::Response error_reply(const Error& error, const std::string& id) {
  if (error.kind == Error::Kind::bad_input) return error_reply(code::invalid_arguments, error.message, id);
  return error_reply(error.kind == Error::Kind::unsettled || error.overloaded ? code::overloaded : code::internal,
                     error.message, id, error.is_of_quota ? "quota" : "");
}

http::Response unknown_id(const std::string& id) {
  return error_reply(code::not_found, "this daemon knows no submission with that id", id);
}

std::optional<http::Response> refusal_unless_one(const Query& query, const std::vector<Submission>& rows) {
  const std::string id = query.id.value_or("");
  if (rows.empty() && query.app_id)
    return error_reply(code::not_found, "this daemon knows no submission with that id and app_id", id);
  if (rows.empty()) return unknown_id(id);
  const auto other = std::find_if(rows.begin(), rows.end(), [&](const auto& row) { return row.ns != rows.front().ns; });
  if (other == rows.end()) return std::nullopt;
  return error_reply(code::bad_request,
                     fmt::format("this id is in both {} and {}; choose with ?namespace=", rows.front().ns, other->ns),
                     other->id);
}

http::Response cancel_reply(const std::optional<SubmissionResult>& answer, const std::string& id) {
  if (!answer) return unknown_id(id);
  if (answer->unsettled) return error_reply(code::overloaded, "not settled yet: " + *answer->unsettled, id);
  return {200, to_text(record_json(answer->record))};
}

http::Response log_text_reply(LogAnswer answer, const std::string& id) {
  if (answer.from == LogAnswer::From::nowhere) return error_reply(code::not_found, answer.text, id);
  return {200,
          std::move(answer.text),
          "text/plain; charset=utf-8",
          {{"Relight-Log-Source", answer.from == LogAnswer::From::pod ? "pod" : "journal"}}};
}

http::Response submit_reply(const SubmissionResult& answer, bool dry_run) {
  const Submission& record = answer.record;
  const auto refuse = [&](Code code, const std::string& why) {
    return error_reply(code, fmt::format("{}: {}", name_of(record.state), why), record.id,
                       record.diagnosis() ? record.diagnosis()->cause : "");
  };
  if (answer.unsettled) return refuse(code::overloaded, "not settled, so send it again: " + *answer.unsettled);
  if (record.state == State::rolled_back) return refuse(code_of_rollback(answer), record.cause.message);
  if (record.state == State::cancelled && !record.released_at) return refuse(code::cancelled, record.cause.message);
  if (record.state == State::lost && !answer.is_repeat) return refuse(code::internal, record.cause.message);
  const int status = dry_run ? 200 : record.state == State::queued ? 202 : answer.is_repeat ? 200 : 201;
  return {status, to_text({{"submission_id", record.id},
                           {"app_name", record.app_name},
                           {"message", success_message(answer, dry_run)},
                           {"submitted_at", format_timestamp(record.accepted_at)},
                           {"spark_app_id", record.app_id},
                           {"driver_pod_name", record.pod_name},
                           {"driver_pod_uid", record.pod_uid},
                           {"namespace", record.ns},
                           {"state", name_of(record.state)},
                           {"duplicate_submission", answer.is_repeat}})};
}

}  // namespace relight::api
