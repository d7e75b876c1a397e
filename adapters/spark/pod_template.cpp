#include "adapters/spark/pod_template.hpp"

#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include "adapters/base/json_size.hpp"
#include "adapters/base/text.hpp"
#include "adapters/base/yaml.hpp"
#include "adapters/spark/java_text.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

// In a pod, a field's name tells its type. A field that is not here goes to the API server as it was written.
constexpr std::string_view boolean_fields =
    " allowPrivilegeEscalation automountServiceAccountToken blockOwnerDeletion chapAuthDiscovery chapAuthSession "
    "controller enableServiceLinks hostIPC hostNetwork hostPID hostProcess hostUsers optional privileged readOnly "
    "readOnlyRootFilesystem runAsNonRoot setHostnameAsFQDN shareProcessNamespace sslEnabled stdin stdinOnce tty ";
constexpr std::string_view int32_fields =
    " containerPort defaultMode failureThreshold hostPort initialDelaySeconds lun maxSkew minDomains mode partition "
    "periodSeconds priority successThreshold timeoutSeconds weight ";
constexpr std::string_view int64_fields =
    " activeDeadlineSeconds expirationSeconds fsGroup runAsGroup runAsUser seconds supplementalGroups "
    "terminationGracePeriodSeconds tolerationSeconds ";
constexpr std::string_view text_fields =
    " accessModes add apiGroup apiVersion args audience claimName command conditionType containerName devicePath "
    "divisor dnsPolicy driver drop effect fieldPath finalizers fsGroupChangePolicy fsType generateName group host "
    "hostIP hostname hostnames image imagePullPolicy ip key kind level localhostProfile matchLabelKeys medium "
    "mismatchLabelKeys monitors mountPath mountPropagation name nameservers namespace namespaces nodeName operator "
    "path pool portals preemptionPolicy prefix priorityClassName protocol reference resource resourceClaimName "
    "resourceClaimTemplateName resourceName restartPolicy revision role runAsUserName runtimeClassName "
    "schedulerName scheme searches secretName server service serviceAccount serviceAccountName shareName sizeLimit "
    "storageClassName subPath subPathExpr subdomain targetWWNs terminationMessagePath topologyKey type uid user "
    "value values volumeID volumeMode volumeName workingDir wwids ";
constexpr std::string_view text_map_fields =
    " annotations labels limits matchLabels nodeSelector overhead requests volumeAttributes ";
constexpr std::string_view list_fields =
    " accessModes add args claims command containers drop env envFrom finalizers hostAliases hostnames httpHeaders "
    "imagePullSecrets initContainers items matchExpressions matchFields matchLabelKeys mismatchLabelKeys monitors "
    "nameservers namespaces nodeSelectorTerms ownerReferences portals ports "
    "preferredDuringSchedulingIgnoredDuringExecution readinessGates resizePolicy resourceClaims schedulingGates "
    "searches sources supplementalGroups sysctls targetWWNs tolerations topologySpreadConstraints values "
    "volumeDevices volumeMounts volumes wwids ";
constexpr std::string_view mapping_fields =
    " affinity appArmorProfile awsElasticBlockStore azureDisk azureFile capabilities cephfs configMap "
    "configMapKeyRef configMapRef csi dataSource dataSourceRef dnsConfig downwardAPI emptyDir ephemeral exec fc "
    "fieldRef flexVolume gcePersistentDisk gitRepo grpc hostPath httpGet iscsi labelSelector lifecycle "
    "livenessProbe metadata namespaceSelector nfs nodeAffinity nodePublishSecretRef os persistentVolumeClaim "
    "podAffinity podAffinityTerm podAntiAffinity postStart preStop preference projected rbd readinessProbe "
    "resourceFieldRef resources seLinuxOptions seccompProfile secret secretKeyRef secretRef securityContext "
    "selector serviceAccountToken sleep spec startupProbe tcpSocket valueFrom volumeClaimTemplate windowsOptions ";
// A list in one place and a mapping in another.
constexpr std::string_view varying_fields = " options requiredDuringSchedulingIgnoredDuringExecution ";

bool is_among(std::string_view fields, const std::string& name) { return fields.find(" " + name + " ") != fields.npos; }

// YAML 1.2's JSON schema, in which yes, True, 0440 and +5 are all text.
Json typed_scalar(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  const std::string_view digits = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
  const std::size_t whole = std::min(digits.find_first_not_of("0123456789"), digits.size());
  if (whole == 0 || (whole > 1 && digits[0] == '0')) return text;
  if (whole == digits.size()) return parse_integer(text) ? Json(*parse_integer(text)) : Json(text);
  return parse_double(text) ? Json(*parse_double(text)) : Json(text);
}

bool has_second_document(const std::string& yaml) {
  bool in_first = false;
  bool after_first = false;
  std::istringstream lines(yaml);
  for (std::string line; std::getline(lines, line);) {
    const std::string_view content = trim(line);
    if (line.starts_with("---")) {
      after_first = in_first;
    } else if (!content.empty() && !content.starts_with('#') && !line.starts_with('%')) {
      if (after_first) return true;
      in_first = true;
    }
  }
  return false;
}

class TemplateReader {
 public:
  TemplateReader(const std::string& source, const Version& version) : source_(source), version_(version) {}

  Json read(const std::string& text) const {
    if (!is_utf8(text)) refuse("it is not UTF-8 text; save the file as UTF-8");
    Json pod = trim(text).starts_with('{') ? read_json(text) : read_yaml(text);
    if (!field(pod, {"spec"}).is_object()) refuse("it has no spec");
    if (pod["spec"].value("containers", Json::array()).is_null()) refuse("spec.containers must be a list");
    pod.erase("status");
    settle_mapping(pod, "");
    if (pod.value("kind", Json("Pod")) != "Pod") refuse("its kind must be Pod");
    return pod;
  }

 private:
  Json read_yaml(const std::string& text) const {
    // YAML lets a line end in a carriage return alone, and yaml-cpp does not.
    const std::string yaml = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
    if (has_second_document(yaml)) refuse("it holds more than one document");
    return yaml_to_json(yaml, source_, typed_scalar);
  }

  Json read_json(const std::string& text) const {
    const JsonSize size = measure_json(text);
    if (size.depth > max_yaml_depth) refuse(fmt::format("nesting is over the limit of {} levels", max_yaml_depth));
    if (size.values > max_yaml_values) refuse(fmt::format("it is over the limit of {} values", max_yaml_values));
    try {
      return Json::parse(text);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      refuse(cause.substr(0, cause.find("; last read")).substr(cause.find("] ") + 2));
    }
  }

  void settle_mapping(Json& mapping, const std::string& path) const {
    if (!mapping.is_object()) refuse(path + " must be a mapping");
    std::erase_if(mapping.get_ref<Json::object_t&>(), [](const auto& entry) { return entry.second.is_null(); });
    for (const auto& entry : mapping.items()) {
      settle_field(entry.key(), entry.value(), path.empty() ? entry.key() : path + "." + entry.key());
    }
  }

  void settle_field(const std::string& name, Json& value, const std::string& path) const {
    const bool varies = is_among(varying_fields, name);
    if (is_among(list_fields, name) || (varies && value.is_array())) {
      if (!value.is_array()) refuse(path + " must be a list");
      for (std::size_t at = 0; at < value.size(); ++at) {
        const std::string item_path = fmt::format("{}[{}]", path, at);
        if (!settle_scalar(name, value[at], item_path)) settle_mapping(value[at], item_path);
      }
    } else if (is_among(text_map_fields, name)) {
      if (!value.is_object()) refuse(path + " must be a mapping");
      for (const auto& entry : value.items()) entry.value() = as_text(entry.value(), path + "." + entry.key());
    } else if (is_among(mapping_fields, name) || varies || (name == "image" && path.starts_with("spec.volumes"))) {
      settle_mapping(value, path);
    } else {
      settle_scalar(name, value, path);
    }
  }

  // Says whether the field is known to hold scalars.
  bool settle_scalar(const std::string& name, Json& value, const std::string& path) const {
    if (is_among(text_fields, name)) {
      value = as_text(value, path);
    } else if (value.is_string() && text_field(value, {}).empty() &&
               (is_among(boolean_fields, name) || is_among(int32_fields, name) || is_among(int64_fields, name))) {
      value = nullptr;  // as Helm leaves a value that is not set
    } else if (is_among(boolean_fields, name)) {
      value = as_boolean(value, path);
    } else if (is_among(int32_fields, name) || path.ends_with("grpc.port")) {
      const bool like_go = version_.has(Since::octal_in_templates);
      if (like_go && value.is_number_float()) refuse(path + " must be a whole number");
      value = as_integer(value, path, like_go && (name == "mode" || name == "defaultMode"));
    } else if (is_among(int64_fields, name)) {
      value = as_integer(value, path, false);
    } else {
      return false;
    }
    return true;
  }

  std::string as_text(const Json& value, const std::string& path) const {
    if (value.is_structured()) refuse(path + " must be text");
    if (value.is_number_float()) return print_double(value);
    if (value.is_null()) return "";
    return value.is_string() ? value.get<std::string>() : value.dump();
  }

  bool as_boolean(const Json& value, const std::string& path) const {
    if (value.is_number_integer()) return value != 0;
    const auto flag = parse_boolean(trim(as_text(value, path)));
    if (!flag) refuse(path + " must be true or false");
    return *flag;
  }

  std::int64_t as_integer(const Json& value, const std::string& path, bool octal) const {
    if (value.is_number_float() && std::abs(value.get<double>()) < 1e18) return value;
    const std::string text = lower_case(trim(as_text(value, path)));
    octal = octal && text.size() > 1 && text[0] == '0';
    const auto number = octal ? parse_integer(text.substr(text[1] == 'o' ? 2 : 1), 8) : parse_integer(text);
    if (!number) refuse(path + " must be a whole number");
    return *number;
  }

  [[noreturn]] void refuse(std::string_view cause) const { throw BadInput(fmt::format("{}: {}", source_, cause)); }

  const std::string& source_;
  const Version& version_;
};

}  // namespace

Json parse_pod_template(const std::string& text, const std::string& source, const Version& version) {
  return TemplateReader(source, version).read(without_byte_order_mark(text));
}

}  // namespace relight::spark
