#pragma once

#include <optional>
#include <string>
#include <vector>

namespace relight::app {

// Which journal, cluster and namespaces a command works on.
struct ConfigFlags {
  std::optional<std::string> journal, kubeconfig, context, log_tail;
  std::optional<std::string> server, server_ca;  // a daemon to ask instead
  std::vector<std::string> namespaces;
  bool all_namespaces = false;
};

// Shared by `recover` and `serve`.
struct RecoveryFlags {
  std::optional<std::string> resume_window, grace, delete_ended_after;
  std::string retain = "90d";
  std::vector<std::string> repair;
  std::string selector;
  std::optional<int> max_repairs;
  bool dry_run = false;
};

// Shared by `apply` and `serve --applications`. They are named as Kubeflow's operator names them.
struct SiteFlags {
  std::string ingress_url_format, ingress_class_name;
  std::vector<std::string> kube_scheduler_names;
};

struct ServeFlags {
  std::string listen = "127.0.0.1:8080";
  std::optional<std::string> probe_listen;
  std::optional<std::string> tls_cert, tls_key, client_ca, token_file;
  bool kubernetes_auth = false;
  bool allow_unauthenticated = false;
  bool allow_token_without_tls = false;
  std::vector<std::string> allowed_hosts;
  std::string drain_timeout = "20s";
  std::string log_format = "text";
  std::optional<std::string> spark_version;
  bool spark_clusters = false;
  bool applications = false;
  std::optional<std::string> wait_for_quota;
  SiteFlags site;
  std::optional<std::string> lease;
};

struct LogFlags {
  bool follow = false;
  std::optional<int> tail, executor;
};

struct ApplyFlags {
  std::vector<std::string> files;
  std::optional<std::string> id;
  bool wait = false;
  bool dry_run = false;
  bool strict = false;
  SiteFlags site;
};

}  // namespace relight::app
