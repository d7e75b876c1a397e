#include "relight/pod_requests.hpp"
#include "tests/unit/manifest/fixture.hpp"

namespace relight::manifest::testing_support {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

ApplyContext context_with(SiteOptions site, std::optional<std::string> id = std::nullopt) {
  ApplyContext context = plain_context();
  context.site = std::move(site);
  context.id = std::move(id);
  return context;
}

// KIND/NAME of what Spark itself would not create.
std::vector<std::string> companions_of(const Rendered& made) {
  std::vector<std::string> titles;
  for (const Resource* object : made.plan.in_order()) {
    if (object->kind() != "Pod" && object->kind() != "ConfigMap" && !object->name().ends_with("-driver-svc"))
      titles.push_back(object->kind() + "/" + object->name());
  }
  return titles;
}

Json companion(const Rendered& made, const std::string& name) {
  for (const Resource* object : made.plan.in_order()) {
    if (object->name() == name) return object->body;
  }
  ADD_FAILURE() << "there is no " << name;
  return {};
}

Json task_groups_of(const Rendered& made) {
  return Json::parse(text_field(made.plan.pod.body, {"metadata", "annotations", "yunikorn.apache.org/task-groups"}));
}

TEST(Companions, NoneIsMadeUnasked) {
  EXPECT_THAT(companions_of(Rendered(kubeflow())), IsEmpty());
  const Rendered without_ui(kubeflow("  sparkConf: {spark.ui.enabled: false}"), context_with({"example.com"}));
  EXPECT_THAT(companions_of(without_ui), IsEmpty());
}

TEST(Companions, TheUisServiceSelectsThisDriverAlone) {
  const Rendered made(kubeflow(R"(
  sparkConf: {spark.ui.port: 4050}
  sparkUIOptions: {servicePort: 80, serviceType: NodePort, serviceLabels: {tier: 1}, serviceAnnotations: {a: b}})"));
  EXPECT_THAT(companion(made, "tally-ui-svc"), is_json(R"({"apiVersion": "v1", "kind": "Service",
      "metadata": {"name": "tally-ui-svc", "namespace": "etl", "annotations": {"a": "b"},
                   "labels": {"sparkoperator.k8s.io/app-name": "tally", "tier": "1"}},
      "spec": {"type": "NodePort", "ports": [{"name": "spark-driver-ui-port", "port": 80, "targetPort": 4050}],
               "selector": {"spark-app-selector": "spark-bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", "spark-role": "driver"}}})"));
  EXPECT_THAT(made.warnings, IsEmpty());
}

TEST(Companions, TheUisPortIsTheOperators) {
  for (const auto& [options, port] :
       {std::pair("", 4050), std::pair("  sparkUIOptions: {servicePortName: ui}", 4040)}) {
    const Rendered made(kubeflow(std::string("  sparkConf: {spark.ui.port: 4050}\n") + options), context_with({"a.b"}));
    EXPECT_EQ(companion(made, "tally-ui-svc")["spec"]["ports"][0]["port"].get<int>(), port);
  }
}

TEST(Companions, AnIngressOnAPathIsRewrittenAndSparkIsTold) {
  const Rendered made(kubeflow("  sparkUIOptions: {ingressTLS: [{secretName: tls}], ingressAnnotations: {a: b}}"),
                      context_with({"https://Spark.example.com/{{ $appNamespace }}/{{$appName}}/", "nginx"}));
  const Json ingress = companion(made, "tally-ui-ingress");
  EXPECT_THAT(ingress["spec"], is_json(R"x({"ingressClassName": "nginx", "tls": [{"secretName": "tls"}],
      "rules": [{"host": "spark.example.com", "http": {"paths": [{"path": "/etl/tally(/|$)(.*)",
          "pathType": "ImplementationSpecific",
          "backend": {"service": {"name": "tally-ui-svc", "port": {"number": 4040}}}}]}}]})x"));
  EXPECT_THAT(ingress["metadata"]["annotations"],
              is_json(R"({"a": "b", "nginx.ingress.kubernetes.io/rewrite-target": "/$2"})"));
  EXPECT_THAT(made.settings, IsSupersetOf(spark::Properties{{"spark.ui.proxyBase", "/etl/tally"},
                                                            {"spark.ui.proxyRedirectUri", "/"}}));
  EXPECT_EQ(Rendered(kubeflow("  sparkConf: {spark.ui.proxyBase: /own}"), context_with({"a.b/c"}))
                .settings.at("spark.ui.proxyBase"),
            "/own");
}

TEST(Companions, AnIngressOnAHostNeedsNeither) {
  const Rendered made(kubeflow(), context_with({"{{$appId}}.example.com/"}));
  const Json ingress = companion(made, "tally-ui-ingress");
  EXPECT_EQ(text_field(ingress["spec"]["rules"][0], {"host"}), made.plan.app_id + ".example.com");
  EXPECT_FALSE(ingress["metadata"].contains("annotations"));
  EXPECT_FALSE(made.settings.contains("spark.ui.proxyBase"));
}

TEST(Companions, AUrlThatNoIngressCanServeIsRefused) {
  for (const char* format : {"a.b:8080", "a.b/c?d", "{{$name}}.a.b", "ftp://a.b", "a b", "https://", "a.b//c"}) {
    EXPECT_THAT([&] { read(kubeflow(), context_with({format})); }, is_refused("--ingress-url-format is")) << format;
  }
}

TEST(Companions, EachDriverPortGetsItsOwn) {
  const Rendered made(kubeflow(R"(
  driverPodDisruptionBudget: true
  driverIngressOptions: [{servicePort: 8080, ingressURLFormat: api.example.com}, {servicePort: 9090}])"));
  EXPECT_THAT(companions_of(made), ElementsAre("Service/tally-driver-8080", "Ingress/tally-ing-8080",
                                               "Service/tally-driver-9090", "PodDisruptionBudget/tally-driver"));
  EXPECT_THAT(companion(made, "tally-driver-9090")["spec"]["ports"],
              is_json(R"([{"name": "driver-ing-9090", "port": 9090, "targetPort": 9090}])"));
}

TEST(Companions, RunsThatStandSideBySideShareNoName) {
  const std::string spec = "  batchScheduler: volcano\n  sparkUIOptions: {servicePort: 80}\n";
  EXPECT_THAT(companions_of(Rendered(kubeflow(spec))), ElementsAre("PodGroup/spark-tally-pg", "Service/tally-ui-svc"));
  const auto own_names = ElementsAre("PodGroup/spark-tally-bbbbbbbb-pg", "Service/tally-bbbbbbbb-ui-svc");
  EXPECT_THAT(companions_of(Rendered(kubeflow(spec), context_with({}, "monday"))), own_names);
  EXPECT_THAT(companions_of(Rendered(kubeflow(spec, "generateName: tally-"))), own_names);
  EXPECT_THAT(companions_of(Rendered(kubeflow(spec + "  driver: {podName: monday}"))), own_names);
}

TEST(Companions, ALongNameIsShortenedAsTheOperatorDoes) {
  const Rendered made(kubeflow("  sparkUIOptions: {servicePort: 80}", "name: " + std::string(60, 'n')));
  EXPECT_THAT(companions_of(made), ElementsAre("Service/" + std::string(47, 'n') + "-cfe3f617-ui-svc"));
}

TEST(Companions, ARepeatWithOthersHasOtherSettings) {
  const auto digest = [](const std::string& spec, const SiteOptions& site = {}) {
    return Rendered(kubeflow(spec), context_with(site)).job.settings_digest;
  };
  EXPECT_NE(digest(""), digest("  driverPodDisruptionBudget: true"));
  EXPECT_NE(digest("", {"a.example.com"}), digest("", {"b.example.com"}));
  EXPECT_NE(digest("  batchScheduler: volcano"),
            digest("  batchScheduler: volcano\n  batchSchedulerOptions: {queue: night}"));
}

TEST(BatchScheduler, VolcanosGroupComesFirstAndHoldsRoomForAll) {
  const Rendered made(kubeflow(R"(
  batchScheduler: volcano
  batchSchedulerOptions: {queue: night, priorityClassName: low}
  driver: {memory: 512m, coreRequest: 500m}
  executor: {instances: 3, cores: 2, memory: 8g, gpu: {name: nvidia.com/gpu, quantity: 1}})"));
  ASSERT_EQ(made.plan.pre_resources.size(), 1);
  EXPECT_EQ(made.plan.pre_resources[0].path(),
            "/apis/scheduling.volcano.sh/v1beta1/namespaces/etl/podgroups/spark-tally-pg");
  // 512 + 384, and three of 8192 + 819
  EXPECT_THAT(made.plan.pre_resources[0].body["spec"], is_json(R"({"minMember": 1, "queue": "night",
      "priorityClassName": "low", "minResources": {"cpu": "6500m", "memory": "27929Mi", "nvidia.com/gpu": "3"}})"));
  EXPECT_EQ(text_field(made.plan.pod.body, {"metadata", "annotations", "scheduling.k8s.io/group-name"}),
            "spark-tally-pg");
  EXPECT_THAT(made.settings,
              IsSupersetOf(spark::Properties{
                  {"spark.kubernetes.executor.annotation.scheduling.k8s.io/group-name", "spark-tally-pg"},
                  {"spark.kubernetes.executor.scheduler.name", "volcano"}}));
  EXPECT_THAT(made.warnings, IsEmpty());
}

TEST(BatchScheduler, TheRoomIsForTheExecutorsThatSparkBeginsWith) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "2"},
      {"dynamicAllocation: {enabled: true}", "1"},
      {"dynamicAllocation: {enabled: true, minExecutors: 2, initialExecutors: 4}", "5"},
      {"dynamicAllocation: {enabled: true, minExecutors: 2}\n  executor: {instances: 6}", "7"},
      {"sparkConf: {spark.executor.instances: 3}", "4"},
      {"driver: {kubernetesMaster: local}", "1"},
      {"batchSchedulerOptions: {resources: {cpu: 40}}", "40"},
  };
  for (const auto& [line, cores] : cases) {
    const Rendered made(kubeflow("  batchScheduler: volcano\n  " + line));
    EXPECT_EQ(text_field(companion(made, "spark-tally-pg"), {"spec", "minResources", "cpu"}), cores) << line;
  }
}

TEST(BatchScheduler, AGroupOfTheUsersOwnIsKept) {
  for (const std::string driver : {"{annotations: {scheduling.k8s.io/group-name: own}}",
                                   "{template: {metadata: {annotations: {scheduling.k8s.io/group-name: own}}}}"}) {
    const Rendered made(
        kubeflow("  batchScheduler: volcano\n  batchSchedulerOptions: {queue: a}\n  driver: " + driver));
    EXPECT_THAT(companions_of(made), IsEmpty());
    EXPECT_THAT(made.warnings, ElementsAre(HasSubstr("spec.batchSchedulerOptions.queue has no effect")));
  }
}

TEST(BatchScheduler, YuniKornGetsTaskGroupsAndNoObject) {
  const Rendered made(kubeflow(R"(
  batchScheduler: yunikorn
  batchSchedulerOptions: {queue: root.night}
  nodeSelector: {pool: spark}
  sparkConf: {spark.memory.offHeap.enabled: true, spark.memory.offHeap.size: 1g, spark.executor.pyspark.memory: 9g}
  executor: {instances: 2, labels: {a: b}, tolerations: [{key: spot, operator: Exists}]})"));
  EXPECT_THAT(companions_of(made), IsEmpty());
  EXPECT_THAT(task_groups_of(made), is_json(R"([
      {"name": "spark-driver", "minMember": 1, "minResource": {"cpu": "1", "memory": "1408Mi"},
       "nodeSelector": {"pool": "spark"}},
      {"name": "spark-executor", "minMember": 2, "minResource": {"cpu": "1", "memory": "2432Mi"}, "labels": {"a": "b"},
       "nodeSelector": {"pool": "spark"}, "tolerations": [{"key": "spot", "operator": "Exists"}]}])"));
  EXPECT_EQ(text_field(made.plan.pod.body, {"metadata", "labels", "queue"}), "root.night");
  EXPECT_EQ(made.settings.at("spark.kubernetes.executor.annotation.yunikorn.apache.org/task-group-name"),
            "spark-executor");
  EXPECT_EQ(
      task_groups_of(Rendered(kubeflow("  batchScheduler: yunikorn\n  dynamicAllocation: {enabled: true}"))).size(), 1);
}

TEST(BatchScheduler, ANamedKubeSchedulerGetsTheGroupOfItsPlugins) {
  const Rendered made(kubeflow("  batchScheduler: gang"), context_with({.kube_scheduler_names = {"gang"}}));
  EXPECT_EQ(text_field(companion(made, "tally-pg"), {"apiVersion"}), "scheduling.x-k8s.io/v1alpha1");
  EXPECT_EQ(text_field(made.plan.pod.body, {"metadata", "labels", "scheduling.x-k8s.io/pod-group"}), "tally-pg");
  EXPECT_EQ(made.settings.at("spark.kubernetes.executor.label.scheduling.x-k8s.io/pod-group"), "tally-pg");
}

TEST(PodRequests, InitContainersCountOneAtATimeAndSidecarsThroughout) {
  const Json pod = Json::parse(R"({"spec": {
      "initContainers": [{"resources": {"requests": {"cpu": "3"}}},
                         {"restartPolicy": "Always", "resources": {"requests": {"cpu": "100m", "memory": "1Gi"}}},
                         {"resources": {"limits": {"cpu": "4"}}}],
      "containers": [{"resources": {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"cpu": "8"}}},
                     {"resources": {"limits": {"memory": "1Gi", "ephemeral-storage": "1G"}}}]}})");
  EXPECT_THAT(as_quantities(requests_of(pod)),
              is_json(R"({"cpu": "4100m", "memory": "3072Mi", "ephemeral-storage": "1000000000"})"));
}

TEST(ApacheServices, EachEntryGetsASelectorAndARule) {
  const std::string service = "serviceMetadata: {name: ui, labels: {v: 1}}, serviceSpec: {ports: [{port: 80}]}";
  const Rendered made(apache("  mainClass: Tally\n  driverServiceIngressList: [{" + service +
                             ", ingressMetadata: {name: in}, ingressSpec: {ingressClassName: nginx}}]\n" +
                             "  driverHttpRouteList: [{" + service + ", httpRouteMetadata: {name: web}}]\n" +
                             "  driverGrpcRouteList: [{serviceMetadata: {name: rpc}, serviceSpec: {selector: {a: b}}," +
                             " grpcRouteMetadata: {name: connect}, grpcRouteSpec: {rules: [{name: own}]}}]"),
                      context_with({}, "monday"));
  EXPECT_THAT(companions_of(made),
              UnorderedElementsAre("Service/ui", "Ingress/in", "HTTPRoute/web", "Service/rpc", "GRPCRoute/connect"));
  EXPECT_EQ(made.plan.pod.name(), "tally-0-driver");
  EXPECT_EQ(text_field(companion(made, "ui"), {"spec", "selector", "spark-app-selector"}), made.plan.app_id);
  EXPECT_EQ(text_field(companion(made, "ui"), {"metadata", "labels", "v"}), "1");
  EXPECT_THAT(companion(made, "rpc")["spec"], is_json(R"({"selector": {"a": "b"}})"));
  EXPECT_THAT(companion(made, "in")["spec"], is_json(R"({"ingressClassName": "nginx", "rules": [{"http": {"paths": [
      {"path": "/", "pathType": "ImplementationSpecific",
       "backend": {"service": {"name": "ui", "port": {"number": 80}}}}]}}]})"));
  EXPECT_THAT(companion(made, "web")["spec"], is_json(R"({"rules": [{"backendRefs": [{"name": "ui", "port": 80}]}]})"));
  EXPECT_THAT(companion(made, "connect")["spec"], is_json(R"({"rules": [{"name": "own"}]})"));
}

TEST(ApacheServices, MistakesAreRefusedWithTheirPath) {
  const std::string whole = "serviceMetadata: {name: ui}, ingressMetadata: {name: in}, serviceSpec: ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{serviceMetadata: {name: ui}}", "spec.driverServiceIngressList[0].ingressMetadata is missing"},
      {"{" + whole + "{type: NodePort}}", "spec.driverServiceIngressList[0].serviceSpec.ports is missing"},
      {"{" + whole + "{ports: [{port: 1}]}}, {" + whole + "{ports: [{port: 2}]}}", "[1] has the Service ui again"},
      {"{serviceMetadata: {labels: {a: b}}, ingressMetadata: {name: in}, serviceSpec: {type: NodePort}}",
       "[0].serviceMetadata.name is missing"},
  };
  for (const auto& one : cases) {
    EXPECT_THAT([&] { read(apache("  mainClass: Tally\n  driverServiceIngressList: [" + one.first + "]")); },
                is_refused(one.second));
  }
}

}  // namespace
}  // namespace relight::manifest::testing_support
