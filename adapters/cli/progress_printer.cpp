#include "adapters/cli/progress_printer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "adapters/base/log.hpp"
#include "adapters/base/text.hpp"
#include "adapters/cli/pod_text.hpp"
#include "relight/redaction.hpp"

namespace relight::cli {
namespace {

void tell(const std::string& line, const std::string& block = "") {
  print_error(fmt::format("relight: {}\n{}", harmless(line), block));
}

std::string named_as_spark_does(const Submission& record) {
  return fmt::format("{} with application ID {} and submission ID {}:{}", record.app_name, record.app_id, record.ns,
                     record.pod_name);
}

bool has_terminated(const Json& pod, const std::string& container) {
  const Json& statuses = field(pod, {"status", "containerStatuses"});
  return std::any_of(statuses.begin(), statuses.end(), [&](const Json& status) {
    return text_field(status, {"name"}) == container && field(status, {"state", "terminated"}).is_object();
  });
}

}  // namespace

Progress ProgressPrinter::progress() {
  return {[this](const Submission& record) { on_record(record); },
          [this](const Json& pod) { on_pod(pod); },
          [](const std::string& warning) { log::warning(harmless(warning)); },
          {},
          [](const std::string& waiting_for) { tell("Waiting for " + waiting_for); }};
}

void ProgressPrinter::on_record(const Submission& record) {
  // Before the pod is created, and whether or not we wait: a scheduler that kills us can delete only a pod that it
  // knows.
  if (std::exchange(app_id_, record.app_id) != record.app_id) {
    tell(fmt::format("Submission {}, attempt {}:", record.id, record.attempt),
         pod_line("pod name", record.pod_name) + pod_line("namespace", record.ns));
    driver_container_ = record.driver_container;
    labels_ = record.labels;
    last_pod_ = nullptr;
  }
  const bool is_news = std::exchange(last_reason_, record.cause.message) != record.cause.message;
  if (is_news && record.state == State::queued && record.cause.code != Cause::Code::quota)
    tell("queued: " + record.cause.message);
  if (!waiting_ || !is_live(record.state)) return;
  if (!std::exchange(announced_wait_, true)) {
    tell(fmt::format("Waiting for application {} to finish...", named_as_spark_does(record)));
  }
  if (is_news) tell(fmt::format("{}: {}", name_of(record.state), record.cause.message));
}

void ProgressPrinter::on_pod(const Json& pod) {
  last_pod_ = pod;
  for (const auto& [key, value] : labels_) {
    if (value == redaction_mark) last_pod_["metadata"]["labels"][key] = value;
  }
  const std::string block = pod_block(last_pod_, driver_container_);
  if (std::exchange(last_block_, block) == block) return;
  tell("State changed, new state:", block);
  tell(fmt::format("Application status for {} (phase: {})", app_id_, text_field(pod, {"status", "phase"})));
}

void ProgressPrinter::print_final_statuses(const Submission& record) const {
  std::string blocks = container_blocks(last_pod_, record.driver_container, 1);
  // Another process may have seen the end first.
  if (record.exit_code() && !has_terminated(last_pod_, record.driver_container)) {
    blocks = pod_line("container name", record.driver_container) +
             pod_line("exit code", std::to_string(*record.exit_code()));
  }
  if (!blocks.empty()) tell("Container final statuses:", "\n" + blocks);
}

void ProgressPrinter::conclude(const Outcome& outcome, bool ended_earlier) {
  const Submission& record = outcome.record;
  on_record(record);
  if (outcome.unsettled) throw app::unsettled_failure(outcome);
  if (is_live(record.state) && waiting_) throw app::unsettled_failure({record, "detached by a signal"});
  if (is_live(record.state) && !record.deletion_seen) {
    return tell(fmt::format("Deployed Spark application {} into Kubernetes", named_as_spark_does(record)));
  }
  if (record.state == State::rolled_back) throw app::rolled_back_failure(record);

  print_final_statuses(record);
  if (ended_earlier) {
    tell(fmt::format("Nothing ran: this id has already ended as {}. spark.relight.rerun={} would start attempt {}.",
                     name_of(record.state), record.state == State::succeeded ? "finished" : "failed",
                     record.attempt + 1));
  } else if (is_final(record.state)) {
    tell(fmt::format("Application {} finished", named_as_spark_does(record)));
  }
  if (record.state != State::succeeded) throw app::ended_failure(record);
}

}  // namespace relight::cli
