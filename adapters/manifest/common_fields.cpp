#include <array>

#include "adapters/manifest/tables.hpp"

namespace relight::manifest::schema {

Table object_fields() {
  constexpr Use servers_own = warned("the API server sets it");
  static constexpr auto rows = std::to_array<Row>({
      {"apiVersion", required(text)},
      {"kind", required(text)},
      {"metadata", required(mapping)},
      {"metadata.namespace", text},
      {"metadata.creationTimestamp", text, servers_own},
      {"metadata.deletionGracePeriodSeconds", integer, servers_own},
      {"metadata.deletionTimestamp", text, servers_own},
      {"metadata.generation", integer, servers_own},
      {"metadata.managedFields", any_list, servers_own},
      {"metadata.resourceVersion", text, servers_own},
      {"metadata.selfLink", text, servers_own},
      {"metadata.uid", text, servers_own},
  });
  return rows;
}

Table application_fields() {
  constexpr Use no_object = warned("no SparkApplication is stored in the cluster");
  static constexpr auto rows = std::to_array<Row>({
      {"metadata.name", text, coded("`spark.app.name`, the operator's name label, and the start of the pod's name")},
      {"metadata.generateName", text, coded("As `name`, with a new pod name for each run")},
      {"metadata.labels", text_map, coded("Labels of the driver and the executors. Kueue's get a warning instead")},
      {"metadata.annotations", text_map, no_object},
      {"metadata.finalizers", text_list, no_object},
      {"metadata.ownerReferences", any_list, no_object},
      {"status", any_mapping, no_object},
      {"spec", required(mapping)},
      {"spec.sparkConf", text_map, coded("Settings. Any other field wins over them, with a warning")},
      {"spec.proxyUser", text, coded("`--proxy-user`")},
      {"spec.mainClass", text, coded("`--class`")},
  });
  return rows;
}

Table data_fields() {
  static constexpr auto rows = std::to_array<Row>({
      {"metadata.name", required(text)},
      {"metadata.labels", text_map},
      {"metadata.annotations", text_map},
      {"metadata.finalizers", text_list},
      {"metadata.ownerReferences", any_list},
      {"immutable", boolean},
      {"data", text_map},
  });
  return rows;
}

Table config_map_fields() {
  static constexpr auto rows = std::to_array<Row>({{"binaryData", text_map}});
  return rows;
}

Table secret_fields() {
  static constexpr auto rows = std::to_array<Row>({{"stringData", text_map}, {"type", text}});
  return rows;
}

}  // namespace relight::manifest::schema
