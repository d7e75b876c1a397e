#pragma once

#include <array>
#include <charconv>
#include <string_view>

#include "adapters/app/doctor/report.hpp"
#include "adapters/app/session.hpp"
#include "adapters/spark/versions.hpp"

namespace relight::app::doctor {

// Major, minor and patch.
using Release = std::array<int, 3>;

// The numbers that begin a version such as v1.29.8-eks-a737599 or 1.8.0_412. Those that it leaves out are zero.
inline std::optional<Release> parse_release(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  Release release{};
  for (int& number : release) {
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(parsed.ptr - text.data());
    if (!text.starts_with('.')) break;
    text.remove_prefix(1);
  }
  return release[0] > 0 ? std::optional(release) : std::nullopt;
}

struct LocalSpark {
  spark::Version version;  // what is rendered for, unless a submission names another
  bool installed = false;
};

// SPARK_HOME, and the Java that it would run on.
LocalSpark check_spark(Findings& findings);

// Whether a journal can be kept at this path. It creates and changes nothing.
void check_journal(const std::filesystem::path& path, Findings& findings);

struct ServerInfo {
  bool reached = false;
  std::optional<Release> release;

  bool has_gates() const { return !release || *release >= Release{1, 27, 0}; }
};

// The connection, and the server's version against what this Spark needs.
ServerInfo check_server(Session& session, const std::string& url, const LocalSpark& spark, Findings& findings);
Finding find_namespace(Session& session, const std::string& ns);

Role submitter_role(const std::string& ns, const spark::Version& spark, bool server_has_gates);
// What `serve --applications` needs beyond that.
std::vector<Need> needs_of_applications();
// For `serve --kubernetes-auth`.
Role reviewer_role();
Role driver_role(const std::string& ns, const std::string& service_account);

// The operators' CRDs, and an operator or a webhook that is still active. Unless `is_wanted`, which is --applications,
// those are only notes, and a cluster with no such CRD gets no finding.
void check_applications(Session& session, bool is_wanted, Findings& findings);

struct AccessReviews {
  Reply reply;                     // the first that failed, if any did
  std::vector<Permission> denied;  // of those asked about
};

// An empty namespace stands for all of them.
AccessReviews review_self(Session& session, const std::string& ns, const std::vector<Permission>& permissions);
AccessReviews review_service_account(Session& session, const std::string& ns, const std::string& name,
                                     const std::vector<Permission>& permissions);

// What this user may do, and the route that follows from that.
void check_submitter(Session& session, const Role& role, const ServerInfo& server, Findings& findings);
void check_reviewer(Session& session, const Role& role, Findings& findings);
// That the ServiceAccount exists, and what it may do.
void check_driver(Session& session, const Role& role, const std::string& service_account, Findings& findings);

}  // namespace relight::app::doctor
