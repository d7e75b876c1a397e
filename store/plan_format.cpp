#include "store/plan_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "relight/journal.hpp"

namespace relight {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resource, collection, body, may_exist)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, app_id, pre_resources, pod, owned, latch, driver_container, secrets)

namespace store {

namespace {

std::string encode_resource(const PrintedResource& resource) {
  return fmt::format(R"({{"body":{},"collection":{},"may_exist":{}}})", resource.text, to_text(resource.collection),
                     resource.may_exist);
}

std::string encode_resources(const std::vector<PrintedResource>& resources) {
  std::vector<std::string> texts;
  std::ranges::transform(resources, std::back_inserter(texts), encode_resource);
  return fmt::format("[{}]", fmt::join(texts, ","));
}

}  // namespace

std::string encode_plan(const PrintedPlan& plan) {
  return fmt::format(
      R"({{"app_id":{},"driver_container":{},"latch":{},"owned":{},"pod":{},"pre_resources":{},"secrets":{}}})",
      to_text(plan.app_id), to_text(plan.driver_container), encode_resource(plan.latch), encode_resources(plan.owned),
      encode_resource(plan.pod), encode_resources(plan.pre_resources), to_text(plan.secrets));
}

PrintedPlan decode_plan(int format, const std::string& text) {
  if (format != plan_format) throw JournalError(fmt::format("a plan has format {}, from a newer release", format));
  // A parser's error would quote the plan, and so its secrets.
  Json parsed = Json::parse(text, nullptr, false);
  if (parsed.is_discarded()) throw JournalError("a plan is damaged");
  parsed.emplace("secrets", Json::array());  // the first plans had none
  return printed(parsed.get<Plan>());
}

}  // namespace store
}  // namespace relight
