#pragma once

#include <string>
#include <string_view>

#include "adapters/kube/connection.hpp"

// Each of these reads the files that it is given and checks the text. They throw BadInput, which never quotes it.
namespace relight::kube {

void load_certificates(Material& certificates);
void load_credentials(Credentials& credentials);

// "Name: value". A value with a line break would forge a second header, so it is refused.
std::string header_line(std::string_view name, std::string_view value, std::string_view origin);

}  // namespace relight::kube
