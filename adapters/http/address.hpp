#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace relight::http {

struct Address {
  std::string host;  // in digits, without brackets
  std::uint16_t port = 0;
};

// Reads 127.0.0.1:8080, localhost:8080, [::1]:8080 or, for every interface, :8080. `what` names it in a BadInput.
Address parse_address(std::string_view text, std::string_view what);
// The name in a Host header: in lower case, without its port or brackets.
std::string host_of(std::string_view authority);
// Of an IP address in digits, or "localhost".
bool is_loopback(const std::string& host);

}  // namespace relight::http
