#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters/manifest/documents.hpp"
#include "adapters/spark/application.hpp"
#include "relight/plan.hpp"

// The operators' manifests, read into what the renderer and the engine take.
namespace relight::manifest {

// What Kubeflow's operator takes from its own flags, for every application alike.
struct SiteOptions {
  std::string ingress_url_format;  // without one, the UI gets no Ingress
  std::string ingress_class_name;
  std::vector<std::string> kube_scheduler_names;  // schedulers that have the coscheduling plugin
  Millis wait_for_quota{0};                       // of a resource that does not say
};

// What the command line and the kubeconfig add to the files.
struct ApplyContext {
  std::string server;
  std::string default_namespace;
  std::optional<std::string> asked_namespace;
  std::optional<std::string> id;
  bool wait = false;
  SiteOptions site;
  spark::Host host;
};

struct Entry {
  std::string title;  // "jobs.yaml, line 12, SparkApplication pi"
  spark::Application application;
  std::optional<std::string> pod_name;    // unless each run makes up its own
  bool has_companions = false;            // objects that an operator would make beside Spark's own
  std::shared_ptr<void> files_for_spark;  // on disk for as long as this lives, if real Spark builds the plan
};

struct Manifest {
  std::vector<Resource> data_objects;  // ConfigMaps and Secrets; `stringData` has been moved into `data`
  std::vector<Entry> entries;
  std::vector<std::string> warnings;
};

// Checks every document. Throws BadInput with a line for each one that is wrong.
Manifest read_manifest(std::vector<Document> documents, const ApplyContext& context);

}  // namespace relight::manifest
