#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "adapters/base/environment.hpp"
#include "adapters/kube/url.hpp"
#include "relight/time.hpp"

namespace relight::kube {

struct ConnectionOptions {
  std::optional<std::string> kubeconfig;
  std::optional<std::string> context;
  // From --master, with or without k8s://. It replaces the kubeconfig's server, and is enough without any kubeconfig.
  std::optional<std::string> server;
  // spark.kubernetes.authenticate.submission.* by suffix: oauthToken, oauthTokenFile, caCertFile, clientKeyFile and
  // clientCertFile.
  std::map<std::string, std::string> submission_auth;
  bool trust_certificates = false;
  std::optional<Millis> connection_timeout;
  std::optional<Millis> request_timeout;
};

// A token or PEM text. One that has a file is read from it, and read again as it rotates.
struct Material {
  std::string text;
  std::string file;
  std::string origin;  // where it was asked for, for messages: "client-key of user ada in /etc/kube.yaml"

  bool given() const { return !text.empty() || !file.empty(); }
};

struct Credentials {
  Material token;
  Material certificate;
  Material key;
};

struct ExecPlugin {
  std::vector<std::string> argv;
  Environment environment;  // all of it, with KUBERNETES_EXEC_INFO
  std::string install_hint;
};

struct User {
  Credentials credentials;
  std::optional<ExecPlugin> plugin;  // gives the credentials instead
  std::vector<std::string> headers;  // impersonation
};

// Where the API server is, how to trust it and who we are.
struct Connection {
  // The journal's name for it: the normalized server URL, the in-cluster spellings counting as one and
  // RELIGHT_CLUSTER overriding it.
  std::string cluster;
  std::string default_namespace = "default";  // the context's or the pod's

  std::string server;  // normalized; it may have a path prefix, but has no trailing slash
  Material authority;  // if not given, the system's
  bool also_trusts_system = false;
  bool verify_server = true;
  std::string tls_server_name;
  std::string proxy;
  User user;
  Millis connection_timeout = std::chrono::seconds(5);
  std::optional<Millis> request_timeout;  // by default, reads and writes each have their own
};

// Reads files, and sends nothing. Throws BadInput, naming the cause and the file.
Connection resolve_connection(const ConnectionOptions& options, const Environment& environment);

// The same user's way to a Relight daemon, whose certificate is always verified: against `authority_file`, or else the
// cluster's authority and the system's. With no kubeconfig to be found, it is nobody's.
Connection resolve_for_daemon(const ConnectionOptions& options, const ServerUrl& daemon,
                              const std::optional<std::string>& authority_file, const Environment& environment);

}  // namespace relight::kube
