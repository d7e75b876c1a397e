#pragma once

#include "adapters/manifest/schema.hpp"

// Every field that a manifest may have, and what becomes of it. A test holds docs/manifests.md against these.
namespace relight::manifest::schema {

Table object_fields();       // of every kind
Table application_fields();  // of both operators' SparkApplication
Table kubeflow_fields();
Table apache_fields();
Table data_fields();  // of both ConfigMap and Secret
Table config_map_fields();
Table secret_fields();

}  // namespace relight::manifest::schema
