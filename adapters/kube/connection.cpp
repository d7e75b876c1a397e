#include "adapters/kube/connection.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include "adapters/base/files.hpp"
#include "adapters/base/text.hpp"
#include "adapters/kube/kubeconfig.hpp"
#include "adapters/kube/material.hpp"
#include "adapters/kube/url.hpp"
#include "relight/error.hpp"

namespace relight::kube {
namespace {

std::string service_account_file(std::string_view name) {
  return fmt::format("/var/run/secrets/kubernetes.io/serviceaccount/{}", name);
}

// A file that we may not look for counts as there, so that reading it says why.
bool is_absent(const std::filesystem::path& file) {
  std::error_code error;
  return !std::filesystem::exists(file, error) && !error;
}

std::vector<std::string> split_paths(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ':');) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

std::vector<std::string> kubeconfig_candidates(const ConnectionOptions& options, const Environment& environment) {
  if (options.kubeconfig) return {*options.kubeconfig};
  if (const auto list = environment.get("KUBECONFIG")) return split_paths(*list);
  if (const auto home = environment.get("HOME")) return {*home + "/.kube/config"};
  return {};
}

std::optional<ServerUrl> pod_server(const Environment& environment) {
  const auto host = environment.get("KUBERNETES_SERVICE_HOST");
  if (!host) return std::nullopt;
  const std::string bracketed = host->find(':') == std::string::npos ? *host : "[" + *host + "]";
  return parse_server_url(fmt::format("{}:{}", bracketed, environment.get("KUBERNETES_SERVICE_PORT").value_or("443")),
                          "KUBERNETES_SERVICE_HOST");
}

// Nothing means that no kubeconfig applies, and that --master or the pod's service account will do instead.
std::optional<Context> choose_context(const ConnectionOptions& options, const Environment& environment, bool in_pod) {
  const std::vector<std::string> candidates = kubeconfig_candidates(options, environment);
  std::vector<std::filesystem::path> files(candidates.begin(), candidates.end());
  if (!options.kubeconfig) std::erase_if(files, is_absent);
  const std::string names = candidates.empty() ? "~/.kube/config" : fmt::to_string(fmt::join(candidates, ":"));
  if (files.empty() && (options.context || !(options.server || in_pod))) {
    throw BadInput(fmt::format("no cluster to talk to: the kubeconfig {} does not exist; set KUBECONFIG", names));
  }
  std::optional<Context> context = Kubeconfig(files).context(options.context);
  if (options.server) return context;
  if (!context && (options.kubeconfig || !in_pod)) {
    throw BadInput(fmt::format("the kubeconfig {} has no current-context, and no context was named", names));
  }
  if (context && context->cluster.text("server").empty()) {
    throw BadInput(fmt::format("the kubeconfig {} gives no server for the chosen context's cluster", names));
  }
  return context;
}

ServerUrl choose_server(const ConnectionOptions& options, const std::optional<Context>& context,
                        const Environment& environment) {
  constexpr std::string_view spark_scheme = "k8s://";
  if (options.server) {
    const std::string& master = *options.server;
    return parse_server_url(master.substr(master.starts_with(spark_scheme) ? spark_scheme.size() : 0), "the master");
  }
  if (context) return parse_server_url(context->cluster.text("server"), context->cluster.where("server"));
  return pod_server(environment).value();
}

std::string cluster_name(const ServerUrl& server, const Environment& environment) {
  if (const auto name = environment.get("RELIGHT_CLUSTER")) return *name;
  const std::optional<ServerUrl> own = pod_server(environment);
  const bool by_name = server.host == "kubernetes" || server.host == "kubernetes.default" ||
                       (server.host + ".").starts_with("kubernetes.default.svc.");
  const bool in_cluster = (by_name && server.prefix.empty()) || (own && own->text() == server.text());
  return in_cluster ? "https://kubernetes.default.svc" : server.text();
}

std::string choose_proxy(const ServerUrl& server, const Section& cluster, const Environment& environment) {
  if (!cluster.text("proxy-url").empty()) return parse_proxy_url(cluster.text("proxy-url"), cluster.where("proxy-url"));
  const auto in_either_case = [&](const std::string& name) {
    return environment.get(name).value_or(environment.get(lower_case(name)).value_or(""));
  };
  const std::string variable = server.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string proxy = in_either_case(variable);
  if (proxy.empty() || is_exempt_from_proxy(server, in_either_case("NO_PROXY"))) return "";
  return parse_proxy_url(proxy, variable);
}

Material submission_file(const ConnectionOptions& options, const std::string& suffix) {
  return {.file = find_text(options.submission_auth, suffix).value_or(""),
          .origin = "spark.kubernetes.authenticate.submission." + suffix};
}

std::optional<Credentials> submission_credentials(const ConnectionOptions& options) {
  Credentials given{submission_file(options, "oauthTokenFile"), submission_file(options, "clientCertFile"),
                    submission_file(options, "clientKeyFile")};
  if (const Material token = submission_file(options, "oauthToken"); token.given()) {
    if (given.token.given()) throw BadInput(fmt::format("set {} or {}, not both", token.origin, given.token.origin));
    given.token = {.text = token.file, .origin = token.origin};
  }
  if (given.token.given() || given.certificate.given() || given.key.given()) return given;
  return std::nullopt;
}

void use_service_account(Connection& connection) {
  connection.authority = {.file = service_account_file("ca.crt"), .origin = "the service account's CA"};
  connection.user.credentials.token = {.file = service_account_file("token"), .origin = "the service account's token"};
  if (is_absent(service_account_file("namespace"))) return;
  const std::string ns = read_file(service_account_file("namespace"), "the service account's namespace");
  if (!trim(ns).empty()) connection.default_namespace = trim(ns);
}

}  // namespace

Connection resolve_connection(const ConnectionOptions& options, const Environment& environment) {
  // sudo and some schedulers clear the environment, and then only --master says where the server is.
  const bool in_pod = (options.server || pod_server(environment)) && !is_absent(service_account_file("token"));
  const std::optional<Context> context = choose_context(options, environment, in_pod);
  const ServerUrl server = choose_server(options, context, environment);
  const Section cluster = context ? context->cluster : Section();

  Connection connection{.cluster = cluster_name(server, environment), .server = server.text()};
  connection.proxy = choose_proxy(server, cluster, environment);
  // To Spark, zero means no limit. Every wait here has one, so it leaves the default.
  if (options.connection_timeout > Millis(0)) connection.connection_timeout = *options.connection_timeout;
  if (options.request_timeout > Millis(0)) connection.request_timeout = *options.request_timeout;
  if (context) {
    if (!context->ns.empty()) connection.default_namespace = context->ns;
    connection.authority = cluster.material("certificate-authority");
  } else if (in_pod) {
    use_service_account(connection);
  }

  if (const Material authority = submission_file(options, "caCertFile"); authority.given()) {
    connection.authority = authority;
  }
  connection.verify_server = !options.trust_certificates && !cluster.flag("insecure-skip-tls-verify");
  if (!connection.verify_server) connection.authority = {};
  load_certificates(connection.authority);
  if (const std::string name = cluster.text("tls-server-name"); !name.empty()) {
    connection.tls_server_name = parse_server_url(name, cluster.where("tls-server-name")).host;
  }

  if (const std::optional<Credentials> credentials = submission_credentials(options)) {
    connection.user = {*credentials};
  } else if (server.scheme == "http") {
    connection.user = {};  // like kubectl, never send in clear what was not given for this very server
  } else if (context) {
    connection.user = read_user(*context, connection, environment);
  }
  load_credentials(connection.user.credentials);
  return connection;
}

Connection resolve_for_daemon(const ConnectionOptions& options, const ServerUrl& daemon,
                              const std::optional<std::string>& authority_file, const Environment& environment) {
  ConnectionOptions lenient = options;
  lenient.server = daemon.text();
  const bool has_cluster = choose_context(lenient, environment, false) ||
                           (pod_server(environment) && !is_absent(service_account_file("token")));
  const Connection to_cluster = has_cluster ? resolve_connection(options, environment) : Connection();
  if (!to_cluster.user.headers.empty())
    throw BadInput(
        "the kubeconfig's user impersonates another, which a daemon does not do; choose another with --context");
  Connection connection{.server = daemon.text(),
                        .authority = to_cluster.authority,
                        .also_trusts_system = !authority_file,
                        .proxy = choose_proxy(daemon, Section(), environment),
                        .user = to_cluster.user,
                        .request_timeout = std::chrono::minutes(1)};  // a cancel waits for the driver to stop
  if (authority_file) {
    connection.authority = {.file = *authority_file, .origin = "the daemon's authority"};
    load_certificates(connection.authority);
  }
  return connection;
}

}  // namespace relight::kube
