#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>

#include "relight/json.hpp"
#include "relight/quantity.hpp"

namespace relight {

// Amounts by the resource's name: cores, bytes or a count.
using Amounts = std::map<std::string, double>;

inline Amounts amounts_in(const Json& quantities) {
  Amounts amounts;
  for (const auto& entry : quantities.items())
    amounts[entry.key()] = parse_quantity(text_field(entry.value(), {})).value_or(0);
  return amounts;
}

inline void add_amounts(Amounts& sum, const Amounts& more, double times = 1) {
  for (const auto& [name, amount] : more) sum[name] += amount * times;
}

// `amounts`, and those of `defaults` that it lacks.
inline Amounts with_defaults(Amounts amounts, Amounts defaults) {
  amounts.merge(defaults);
  return amounts;
}

inline Amounts limits_of_container(const Json& container) {
  return amounts_in(field(container, {"resources", "limits"}));
}

// A limit stands for a request that is left out.
inline Amounts requests_of_container(const Json& container) {
  return with_defaults(amounts_in(field(container, {"resources", "requests"})), limits_of_container(container));
}

// By Kubernetes' rules for init containers and sidecars.
inline Amounts sum_over_containers(const Json& pod, const std::function<Amounts(const Json&)>& amounts_of) {
  const auto raise_to = [](Amounts& amounts, const Amounts& least) {
    for (const auto& [name, amount] : least) amounts[name] = std::max(amounts[name], amount);
  };
  Amounts lasting;
  Amounts while_starting;
  for (const Json& container : field(pod, {"spec", "initContainers"})) {
    Amounts with_sidecars = lasting;
    add_amounts(with_sidecars, amounts_of(container));
    raise_to(text_field(container, {"restartPolicy"}) == "Always" ? lasting : while_starting, with_sidecars);
  }
  for (const Json& container : field(pod, {"spec", "containers"})) add_amounts(lasting, amounts_of(container));
  raise_to(lasting, while_starting);
  return lasting;
}

// What a scheduler must find room for on a node.
inline Amounts requests_of(const Json& pod) { return sum_over_containers(pod, requests_of_container); }

inline std::string as_quantity(double amount) {
  constexpr double mebibyte = 0x1p20;
  const double thousandths = std::round(amount * 1000);
  if (std::fmod(thousandths, 1000) != 0) return fmt::format("{:.0f}m", thousandths);
  if (amount > 0 && std::fmod(amount, mebibyte) == 0) return fmt::format("{:.0f}Mi", amount / mebibyte);
  return fmt::format("{:.0f}", amount);
}

inline Json as_quantities(const Amounts& amounts) {
  Json quantities = Json::object();
  for (const auto& [name, amount] : amounts) quantities[name] = as_quantity(amount);
  return quantities;
}

}  // namespace relight
