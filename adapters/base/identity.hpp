#pragma once

#include <string>

namespace relight {

// Repeats find earlier drivers by these two derivations, so they must never change.
std::string id_label(const std::string& ns, const std::string& id);
std::string name_token(const std::string& ns, const std::string& id, int attempt);

std::string random_app_id();

}  // namespace relight
