#pragma once

#include "adapters/kube/connection.hpp"
#include "adapters/kube/kubeconfig.hpp"

namespace relight::kube {

// Reads a kubeconfig's user, but not yet the files that it names. An exec plugin may ask to be told `connection`.
User read_user(const Context& context, const Connection& connection, const Environment& environment);

}  // namespace relight::kube
