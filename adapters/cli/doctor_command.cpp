#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "adapters/app/doctor/report.hpp"
#include "adapters/base/text.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/output.hpp"
#include "relight/json.hpp"

namespace relight::cli {
namespace {

using namespace app::doctor;

constexpr const char* rbac_version = "rbac.authorization.k8s.io/v1";

const char* level_name(Level level) {
  constexpr std::array names{"ok", "note", "unknown", "warning", "failure"};
  return names.at(static_cast<std::size_t>(level));
}

const char* kind_of(const Role& role) { return role.ns.empty() ? "ClusterRole" : "Role"; }

void print_findings(const Findings& findings) {
  std::string ns;
  for (const Finding& finding : findings) {
    if (finding.ns != ns) print_error(fmt::format("\nIn the namespace {}:\n", ns = finding.ns));
    print_error(fmt::format("{:9}{:12}{}\n", level_name(finding.level), finding.check, printable(finding.message)));
    if (!finding.fix.empty()) print_error(fmt::format("{:21}{}\n", "", printable(finding.fix)));
  }
  print_error("\n");
}

void print_rule(const Need& need) {
  const bool optional = need.importance == Importance::optional;
  print_out(fmt::format("  # {} {}\n  {}- {{apiGroups: [\"{}\"], resources: [{}], verbs: [{}]}}\n",
                        optional ? "Only needed" : "Needed", need.purpose, optional ? "# " : "", need.group,
                        fmt::join(need.resources, ", "), fmt::join(need.verbs, ", ")));
}

// No binding is printed: whom to trust with a Role is not for a pipe into kubectl to decide.
void print_role(Role role) {
  const bool wide = role.ns.empty();
  print_out(fmt::format("---\n# To bind it: kubectl create {0}rolebinding {1} --{0}role={1} {2}{3}\n",
                        wide ? "cluster" : "", role.name, role.subject, wide ? "" : " -n " + role.ns));
  print_out(fmt::format("apiVersion: {}\nkind: {}\nmetadata:\n  name: {}\n", rbac_version, kind_of(role), role.name));
  if (!wide) print_out(fmt::format("  namespace: \"{}\"\n", role.ns));
  print_out("rules:\n");
  std::stable_sort(role.needs.begin(), role.needs.end(),
                   [](const Need& left, const Need& right) { return left.importance < right.importance; });
  for (const Need& need : role.needs) print_rule(need);
}

Json finding_json(const Finding& finding) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json missing = Json::array();
  for (const Permission& permission : finding.missing) {
    missing.push_back({{"verb", permission.verb}, {"resource", permission.resource}, {"group", permission.group}});
  }
  return {{"check", finding.check},     {"level", level_name(finding.level)}, {"namespace", or_null(finding.ns)},
          {"message", finding.message}, {"fix", or_null(finding.fix)},        {"missing", missing}};
}

Json role_json(const Role& role) {
  Json object{{"apiVersion", rbac_version}, {"kind", kind_of(role)}, {"metadata", {{"name", role.name}}}};
  if (!role.ns.empty()) object["metadata"]["namespace"] = role.ns;
  for (const Need& need : role.needs) {
    if (need.importance == Importance::optional) continue;
    object["rules"].push_back(
        {{"apiGroups", Json::array({need.group})}, {"resources", need.resources}, {"verbs", need.verbs}});
  }
  return object;
}

// The findings go to standard error, so that standard output is YAML for `kubectl apply`.
void print_text(const Report& report) {
  print_findings(report.findings);
  for (const Role& role : report.roles) print_role(role);
  std::fflush(stdout);
  if (report.count(Level::failure) > 0) return;
  print_error(fmt::format("\nSubmissions will work{}.\n",
                          report.count(Level::unknown) > 0 ? ", as far as could be checked" : ""));
}

void print_report_json(const Report& report) {
  Json all{{"ok", report.count(Level::failure) == 0}};
  for (const Finding& finding : report.findings) all["findings"].push_back(finding_json(finding));
  for (const Role& role : report.roles) all["roles"].push_back(role_json(role));
  print_out(fmt::format("{}\n", to_text(all, 2)));
  std::fflush(stdout);
}

}  // namespace

void doctor(const Flags& flags) {
  const Report report = examine(flags, flags.service_account, flags.serve);
  flags.output == "json" ? print_report_json(report) : print_text(report);
  if (const auto failures = report.count(Level::failure))
    throw Failure({Error::Kind::failed, fmt::format("submissions will not work: {} of the checks failed", failures)});
}

}  // namespace relight::cli
