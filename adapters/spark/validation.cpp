#include "adapters/spark/validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "adapters/base/text.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/settings.hpp"
#include "relight/error.hpp"
#include "relight/quantity.hpp"

namespace relight::spark {
namespace {

constexpr std::size_t max_name_length = 253;
constexpr std::size_t max_annotation_bytes = 256 << 10;

// Letters and digits, with any of `inner` between them.
bool is_word(std::string_view text, std::string_view inner, bool any_case) {
  const auto is_plain = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (any_case && c >= 'A' && c <= 'Z');
  };
  return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
         std::all_of(text.begin(), text.end(), [&](char c) { return is_plain(c) || inner.find(c) != inner.npos; });
}

bool is_subdomain(std::string_view name) {
  if (name.size() > max_name_length || name.ends_with('.')) return false;
  const std::vector<std::string> parts = split(name, '.');
  return std::all_of(parts.begin(), parts.end(), [](const std::string& part) { return is_word(part, "-", false); });
}

bool is_label_text(std::string_view text) { return text.size() <= max_label_length && is_word(text, "-_.", true); }

void check_qualified_name(std::string_view key, const std::string& what) {
  const std::size_t slash = key.find('/');
  if (!is_label_text(key.substr(slash + 1)) || (slash != key.npos && !is_subdomain(key.substr(0, slash)))) {
    refuse_value(what, key, "up to 63 letters, digits, '-', '_' and '.', perhaps after a prefix such as example.com/");
  }
}

void check_labels(const Json& labels, const std::string& what) {
  for (const auto& label : labels.items()) {
    check_qualified_name(label.key(), "the name of a " + what);
    const std::string value = text_field(labels, {label.key()});
    if (!value.empty() && !is_label_text(value)) {
      refuse_value(fmt::format("the {} {}", what, label.key()), value,
                   "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end");
    }
  }
}

void check_metadata(const Json& object, const std::string& kind) {
  check_labels(field(object, {"metadata", "labels"}), kind + " label");
  const Json& annotations = field(object, {"metadata", "annotations"});
  std::size_t bytes = 0;
  for (const auto& annotation : annotations.items()) {
    check_qualified_name(lower_case(annotation.key()), fmt::format("the name of a {} annotation", kind));
    bytes += annotation.key().size() + text_field(annotations, {annotation.key()}).size();
  }
  if (bytes > max_annotation_bytes)
    throw BadInput(fmt::format("the {}'s annotations are over Kubernetes' limit of 256 KiB", kind));
}

void check_data(const Resource& resource, const std::string& kind) {
  const Json& data = field(resource.body, {"data"});
  std::size_t bytes = 0;
  for (const auto& file : data.items()) {
    const std::string& name = file.key();
    if (name.size() > max_name_length || name.starts_with("..") || !is_word("a" + name + "a", "-_.", true)) {
      refuse_value(fmt::format("the name of a file for the {} {}", kind, resource.name()), name,
                   "letters, digits, '-', '_' and '.'");
    }
    const std::string& text = text_field(data, {name});
    bytes += kind == "Secret" ? (text.find_last_not_of('=') + 1) * 3 / 4 : text.size();  // a Secret's is in base64
  }
  if (bytes > max_object_bytes) {
    throw BadInput(fmt::format("the {} {} would be over Kubernetes' limit of 1 MiB", kind, resource.name()));
  }
}

// The amount of a Kubernetes quantity such as 500m or 1.5Gi. Nothing if there is none.
std::optional<double> checked_quantity(const Json& quantity, const std::string& what) {
  if (!quantity.is_string()) return std::nullopt;
  const std::string_view text = trim(quantity.get_ref<const std::string&>());
  const auto amount = parse_quantity(text);
  if (!amount || *amount < 0) refuse_value(what, text, "a Kubernetes quantity such as 2, 500m or 10Gi");
  return amount;
}

void check_resources(const Json& resources, const std::string& owner) {
  for (const auto& limit : field(resources, {"limits"}).items()) {
    check_qualified_name(limit.key(), "a resource of " + owner);
    checked_quantity(limit.value(), fmt::format("the {} limit of {}", limit.key(), owner));
  }
  for (const auto& request : field(resources, {"requests"}).items()) {
    const std::string what = fmt::format("the {} request of {}", request.key(), owner);
    const auto amount = checked_quantity(request.value(), what);
    const auto limit = checked_quantity(field(resources, {"limits", request.key()}), what);
    // The margin keeps 1100m from exceeding 1.1 by a rounding error.
    if (amount && limit && *amount > *limit * (1 + 1e-12)) {
      refuse_value(what, text_field(resources, {"requests", request.key()}),
                   "at most its limit of " + text_field(resources, {"limits", request.key()}));
    }
  }
}

void check_unique(const Json& list, std::string_view key, const std::string& owner) {
  std::set<Json> seen;
  for (const Json& entry : list) {
    const Json& value = field(entry, {key});
    if (!value.is_null() && !seen.insert(value).second) {
      throw BadInput(fmt::format("two of {} have the {} {}", owner, key, to_text(value)));
    }
  }
}

void check_ports(const Json& ports, std::string_view number_key, const std::string& owner) {
  for (const Json& port : ports) {
    const Json& number = field(port, {number_key});
    if (!number.is_number() || number < 1 || number > 65535) {
      refuse_value(fmt::format("the port {} of {}", text_field(port, {"name"}), owner), to_text(number),
                   "from 1 to 65535");
    }
  }
  check_unique(ports, "name", "the ports of " + owner);
}

void check_container(const Json& container) {
  check_dns_label(text_field(container, {"name"}), "a container's name");
  const std::string owner = "the container " + text_field(container, {"name"});
  const std::string image = text_field(container, {"image"});
  if (trim(image) != image) refuse_value("the image of " + owner, image, "a name with no spaces around it");
  check_ports(field(container, {"ports"}), "containerPort", owner);
  check_resources(field(container, {"resources"}), owner);
  check_unique(field(container, {"volumeMounts"}), "mountPath", "the mounts of " + owner);
  for (const Json& variable : field(container, {"env"})) {
    const std::string name = text_field(variable, {"name"});
    if (name.empty() ||
        !std::all_of(name.begin(), name.end(), [](char c) { return c >= ' ' && c <= '~' && c != '='; })) {
      refuse_value("the name of a variable of " + owner, name, "printable ASCII");
    }
    const Json& secret = field(variable, {"valueFrom", "secretKeyRef", "name"});
    if (secret.is_string()) check_dns_subdomain(secret.get<std::string>(), "the Secret of the variable " + name);
  }
}

using Faults = std::vector<std::string>;

void check_volumes(const Json& volumes) {
  for (const Json& volume : volumes) {
    const std::string name = text_field(volume, {"name"});
    check_dns_label(name, "a volume's name");
    checked_quantity(field(volume, {"emptyDir", "sizeLimit"}), "the sizeLimit of the volume " + name);
  }
  check_unique(volumes, "name", "the volumes");
}

void find_pod_faults(const Json& spec, Faults& faults) {
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : field(spec, {list})) note_fault(faults, [&] { check_container(container); });
    note_fault(faults, [&] { check_unique(field(spec, {list}), "name", "the containers"); });
  }
  note_fault(faults, [&] { check_volumes(field(spec, {"volumes"})); });
  note_fault(faults, [&] { check_labels(field(spec, {"nodeSelector"}), "node selector"); });
  const std::string account = text_field(spec, {"serviceAccountName"});
  if (!account.empty()) note_fault(faults, [&] { check_dns_subdomain(account, "the service account"); });
}

void check_name_and_content(const Resource& resource, const std::string& kind) {
  const Json& spec = field(resource.body, {"spec"});
  check_dns_subdomain(resource.name(), fmt::format("the {}'s name", kind));
  if (kind == "ConfigMap" || kind == "Secret") check_data(resource, kind);
  if (kind == "PersistentVolumeClaim") check_resources(field(spec, {"resources"}), "the claim " + resource.name());
  if (kind == "Service" && resource.name().ends_with("-driver-svc")) {
    check_ports(field(spec, {"ports"}), "port", "the driver's Service");
    check_unique(field(spec, {"ports"}), "port", "the ports of the driver's Service");
  }
}

}  // namespace

void check_dns_label(std::string_view name, std::string_view what) {
  if (name.size() > max_label_length || !is_word(name, "-", false)) {
    refuse_value(what, name, "up to 63 lower-case letters, digits and '-', with a letter or digit at each end");
  }
}

void check_dns_subdomain(std::string_view name, std::string_view what) {
  if (!is_subdomain(name)) {
    refuse_value(what, name, "up to 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end");
  }
}

void note_fault(std::vector<std::string>& faults, const std::function<void()>& check) {
  constexpr std::size_t most_faults = 20;
  try {
    if (faults.size() < most_faults) check();
  } catch (const BadInput& fault) {
    faults.emplace_back(fault.what());
  }
}

void find_faults(const Resource& resource, std::vector<std::string>& faults) {
  const std::string& kind = resource.kind();
  note_fault(faults, [&] { check_metadata(resource.body, kind); });
  // Other groups, which a custom feature step may use, have their own rules.
  if (text_field(resource.body, {"apiVersion"}) != "v1") return;
  note_fault(faults, [&] { check_name_and_content(resource, kind); });
  if (kind == "Pod") find_pod_faults(field(resource.body, {"spec"}), faults);
}

void validate(const Resource& resource) {
  Faults faults;
  find_faults(resource, faults);
  if (!faults.empty()) throw BadInput(faults.front());
}

void validate(const Plan& plan) {
  for (const Resource* resource : plan.in_order()) validate(*resource);
}

}  // namespace relight::spark
