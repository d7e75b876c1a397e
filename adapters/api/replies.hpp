#pragma once

#include <string>

#include "adapters/api/backend.hpp"
#include "adapters/http/server.hpp"

namespace relight::api {

struct Code {
  int status;
  const char* name;
};

// The Kubeflow operator tries again after `internal` and `overloaded`, and after no other.
namespace code {
inline constexpr Code bad_request{400, "BAD_REQUEST"};
inline constexpr Code invalid_arguments{400, "INVALID_SPARK_SUBMIT_ARGS"};
inline constexpr Code unauthorized{401, "UNAUTHORIZED"};
inline constexpr Code forbidden{403, "FORBIDDEN"};
inline constexpr Code not_found{404, "NOT_FOUND"};
inline constexpr Code wrong_method{405, "METHOD_NOT_ALLOWED"};
inline constexpr Code pod_exists{409, "DRIVER_POD_ALREADY_EXISTS"};
inline constexpr Code cancelled{409, "SUBMISSION_CANCELLED"};
inline constexpr Code too_large{413, "REQUEST_TOO_LARGE"};
inline constexpr Code wrong_media_type{415, "UNSUPPORTED_MEDIA_TYPE"};
inline constexpr Code invalid_template{422, "INVALID_POD_TEMPLATE"};
inline constexpr Code internal{500, "INTERNAL_SERVER_ERROR"};
inline constexpr Code overloaded{503, "SUBMITTER_OVERLOADED"};
}  // namespace code

// Bad input that has its own code in the contract, or an id to report. Plain BadInput is code::bad_request.
struct BadRequest : BadInput {
  BadRequest(Code its_code, const std::string& message, std::string its_id = "")
      : BadInput(message), code(its_code), id(std::move(its_id)) {}

  Code code;
  std::string id;
};

http::Response error_reply(Code code, const std::string& message, const std::string& id = "",
                           std::string_view cause = "");
http::Response error_reply(const Error& error, const std::string& id = "");
http::Response unknown_id(const std::string& id);
// The refusal, if a query for an id has found no rows, or those of several namespaces.
std::optional<http::Response> refusal_unless_one(const Query& query, const std::vector<Submission>& rows);
http::Response cancel_reply(const std::optional<SubmissionResult>& answer, const std::string& id);
http::Response log_text_reply(LogAnswer answer, const std::string& id);
// By the Kubeflow operator's contract.
http::Response submit_reply(const SubmissionResult& answer, bool dry_run);

}  // namespace relight::api
