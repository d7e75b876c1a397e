#include <fmt/format.h>

#include <optional>
#include <set>

#include "adapters/app/doctor/checks.hpp"

namespace relight::app::doctor {
namespace {

// Names go into URLs and into the printed Roles.
void check_names(const ConfigFlags& flags, const std::string& name) {
  for (const std::string& ns : flags.namespaces) check_namespace(ns);
  if (name.empty() || name.size() > 253 || name.starts_with('.') ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != name.npos) {
    throw BadInput(fmt::format(
        "\"{}\" is not a ServiceAccount's name: that is up to 253 lower-case letters, digits, dashes and dots", name));
  }
}

// What any other command refuses as bad input is a finding here, and the checks that don't need it go on.
class Examination {
 public:
  Examination(const ConfigFlags& flags, const std::string& service_account, const ServeFlags& serve)
      : flags_(flags), service_account_(service_account), serve_(serve) {}

  Report run() {
    spark_ = check_spark(report_.findings);
    examine_journal();
    connect();
    if (server_.reached) check_applications(*session_, serve_.applications, report_.findings);
    if (serve_.kubernetes_auth) examine_reviews();
    std::set<std::string> namespaces(flags_.namespaces.begin(), flags_.namespaces.end());
    if (flags_.all_namespaces) {
      examine_all_namespaces();
    } else if (namespaces.empty()) {
      namespaces.insert(session_ ? session_->default_namespace : "default");
    }
    for (const std::string& ns : namespaces) examine_namespace(ns);
    return std::move(report_);
  }

 private:
  void examine_journal() {
    try {
      check_journal(journal_path(flags_.journal), report_.findings);
    } catch (const BadInput& error) {
      report_.findings.push_back({"journal", Level::failure, error.what()});
    }
  }

  void connect() {
    try {
      const kube::Connection connection = connection_for(flags_);
      if (flags_.namespaces.empty()) check_namespace(connection.default_namespace);
      session_.emplace(connection, RetryingClient::Retries::no);
      server_ = check_server(*session_, connection.server, spark_, report_.findings);
    } catch (const BadInput& error) {
      report_.findings.push_back({"connection", Level::failure, error.what(),
                                  "Mend the kubeconfig, or choose another with --kubeconfig and --context."});
    }
  }

  void examine_reviews() {
    report_.roles.push_back(reviewer_role());
    if (server_.reached) check_reviewer(*session_, report_.roles.back(), report_.findings);
  }

  Role own_role(const std::string& ns) const {
    Role role = submitter_role(ns, spark_.version, server_.has_gates());
    if (serve_.applications) std::ranges::copy(needs_of_applications(), std::back_inserter(role.needs));
    return role;
  }

  void examine_all_namespaces() {
    report_.roles.push_back(own_role(""));
    if (!server_.reached) return;
    check_submitter(*session_, report_.roles.back(), server_, report_.findings);
    report_.findings.push_back(
        {"driver", Level::unknown, "each namespace has its own ServiceAccounts", "Name a namespace with -n."});
  }

  void examine_namespace(const std::string& ns) {
    const Role submitter = own_role(ns);
    const Role driver = driver_role(ns, service_account_);
    report_.roles.insert(report_.roles.end(), {submitter, driver});
    if (!server_.reached) return;
    Findings found{find_namespace(*session_, ns)};
    check_submitter(*session_, submitter, server_, found);
    check_driver(*session_, driver, service_account_, found);
    for (Finding& finding : found) {
      finding.ns = ns;
      report_.findings.push_back(std::move(finding));
    }
  }

  const ConfigFlags& flags_;
  const std::string& service_account_;
  const ServeFlags& serve_;
  Report report_;
  LocalSpark spark_;
  std::optional<Session> session_;
  ServerInfo server_;
};

}  // namespace

Report examine(const ConfigFlags& flags, const std::string& service_account, const ServeFlags& serve) {
  check_names(flags, service_account);
  return Examination(flags, service_account, serve).run();
}

}  // namespace relight::app::doctor
