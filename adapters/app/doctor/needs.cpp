#include "adapters/app/doctor/checks.hpp"
namespace relight::app::doctor {

std::vector<Permission> Need::permissions() const {
  std::vector<Permission> all;
  for (const std::string& resource : resources) {
    for (const std::string& verb : verbs) all.push_back({verb, resource, group});
  }
  return all;
}

// Whatever is created must be readable too, because a create whose outcome is unknown is settled by a read.
Role submitter_role(const std::string& ns, const spark::Version& spark, bool server_has_gates) {
  using enum Importance;
  const Importance policies = spark.has(spark::Since::network_policy) ? essential : optional;
  std::vector<Need> needs{
      {essential, {"create", "get"}, {"pods", "configmaps", "services"}, "to create a driver"},
      {essential, {"list", "watch"}, {"pods"}, "to find a submission and follow its driver and executors"},
      {essential, {"delete"}, {"pods"}, "to roll back, and to cancel a driver and its executors"},
      {policies, {"create", "get"}, {"networkpolicies"}, "from Spark 4.2 on", "networking.k8s.io"},
      {optional, {"create", "get"}, {"secrets"}, "to give a driver credentials, or local files"},
      {optional, {"create", "get"}, {"persistentvolumeclaims"}, "to create a driver's claims"},
      {advised,
       {"get", "list", "create", "update", "delete"},
       {"leases"},
       "for receipts, without which a retry can run a job again once its pod has gone",
       "coordination.k8s.io"},
      {advised, {"get"}, {"pods/log"}, "to keep a failed driver's exception, and for `relight logs`"},
      {advised, {"list"}, {"events"}, "to tell a success from an eviction that its pod does not show"},
      {optional, {"get", "patch"}, {"persistentvolumeclaims"}, "to mount a claim that an earlier run's pod owns"},
      {optional, {"list", "delete"}, {"configmaps", "services"}, "for recovery to remove what has lost its owner"},
      {optional, {"list"}, {"secrets", "persistentvolumeclaims"}, "for recovery to find those that have no owner"},
      {optional, {"list"}, {"networkpolicies"}, "to judge gated drivers of stock Spark", "networking.k8s.io"},
      {optional,
       {"list", "watch"},
       {"resourcequotas", "limitranges"},
       "for a wait for quota to keep room for executors"},
      {optional, {"create"}, {"events"}, "for repairs to leave an Event"},
  };
  if (server_has_gates) needs.push_back({advised, {"patch"}, {"pods"}, "to lift the scheduling gate"});
  return {"relight-submitter", ns, "--user=USER", std::move(needs)};
}

// Those of a dialect that is not installed do no harm.
std::vector<Need> needs_of_applications() {
  using enum Importance;
  constexpr const char* kubeflow = "sparkoperator.k8s.io";
  std::vector<Need> needs;
  for (const char* group : {kubeflow, "spark.apache.org"}) {
    needs.insert(
        needs.end(),
        {{essential, {"get", "list", "watch", "patch", "delete"}, {"sparkapplications"}, "to run them", group},
         {essential, {"patch"}, {"sparkapplications/status"}, "to name their drivers", group},
         {advised, {"update"}, {"sparkapplications/finalizers"}, "where owner references are checked", group}});
  }
  needs.insert(
      needs.end(),
      {{essential, {"get", "list", "watch"}, {"scheduledsparkapplications"}, "to keep schedules", kubeflow},
       {essential, {"patch"}, {"scheduledsparkapplications/status"}, "to keep schedules", kubeflow},
       {essential, {"create"}, {"sparkapplications"}, "to start a schedule's runs", kubeflow},
       {advised, {"update"}, {"scheduledsparkapplications/finalizers"}, "where owner references are checked", kubeflow},
       {advised, {"create"}, {"events"}, "for a resource's Events"},
       {advised, {"delete"}, {"services"}, "to restart what an operator has submitted"},
       {optional, {"create", "get", "delete"}, {"ingresses"}, "for Ingresses", "networking.k8s.io"},
       {optional, {"create", "get", "delete"}, {"poddisruptionbudgets"}, "for disruption budgets", "policy"}});
  return needs;
}

Role reviewer_role() {
  using enum Importance;
  return {"relight-reviewer",
          "",
          "--user=USER",
          {{essential, {"create"}, {"tokenreviews"}, "to learn who is calling", "authentication.k8s.io"},
           {essential, {"create"}, {"subjectaccessreviews"}, "to learn what a caller may do", "authorization.k8s.io"}}};
}

Role driver_role(const std::string& ns, const std::string& service_account) {
  using enum Importance;
  std::vector<Need> needs{
      {essential, {"create", "get", "list", "watch", "delete"}, {"pods"}, "to run executors"},
      {essential, {"create"}, {"configmaps"}, "to configure executors"},
      {advised,
       {"deletecollection"},
       {"pods", "configmaps", "services", "persistentvolumeclaims"},
       "for Spark to scale down and clean up"},
      {optional, {"create", "list"}, {"persistentvolumeclaims"}, "to create and reuse executors' claims"},
      {optional, {"patch"}, {"pods"}, "to label executors that are decommissioned or kept"},
  };
  return {"relight-driver", ns, "--serviceaccount=" + ns + ":" + service_account, std::move(needs)};
}

}  // namespace relight::app::doctor
