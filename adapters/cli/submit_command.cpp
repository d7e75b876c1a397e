#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "adapters/app/apply.hpp"
#include "adapters/app/spark_submit.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/pod_text.hpp"
#include "adapters/cli/progress_printer.hpp"
#include "adapters/spark/arguments.hpp"

namespace relight::cli {
namespace {

constexpr const char* submit_example = R"(
Example:
  relight submit --master k8s://https://k8s.example.com:6443 --deploy-mode cluster \
    --conf spark.kubernetes.container.image=apache/spark:4.1.2 \
    --conf spark.relight.id=pi-2026-01-31 \
    local:///opt/spark/examples/src/main/python/pi.py 100
)";

// Livy takes the rest of the line after the first "version " for Spark's, and Scala's from before ", Java".
void print_versions(const spark::Application& application) {
  print_error(
      fmt::format("Relight {}, submitting as Apache Spark version {}\nUsing Scala version {}, Java not needed\n",
                  RELIGHT_VERSION, application.spark_version, application.scala_version));
}

Failure restated(const Failure& failure, const Error& error) {
  Failure copy(error, failure.advice);
  copy.exception = failure.exception;
  return copy;
}

// Prints the submissions of one command, and sums up their failures.
class BatchPrinter {
 public:
  app::SubmitObserver observer() {
    return {[this](const std::string& title, bool waits) {
              return members_.emplace_back(Member{title, ProgressPrinter(waits)}).printer.progress();
            },
            [this](std::size_t position, const Result<Submitted>& result) { conclude(members_[position], result); }};
  }

  // Throws Failure unless all succeeded. Its status is 2 only if nothing was written, here or before.
  void finish(bool wrote_before) const {
    using Kind = Error::Kind;
    if (failures_.empty()) return;
    const auto count_of = [&](Kind kind) { return std::ranges::count(failures_, kind, &Failure::kind); };
    Kind kind = Kind::failed;
    if (count_of(Kind::bad_input) == std::ssize(members_) && !wrote_before) kind = Kind::bad_input;
    if (count_of(Kind::unsettled) > 0) kind = Kind::unsettled;
    if (members_.size() == 1) throw restated(failures_.front(), {kind, failures_.front().what()});
    throw Failure({kind, fmt::format("{} of {} applications did not succeed", failures_.size(), members_.size())});
  }

 private:
  struct Member {
    std::string title;
    ProgressPrinter printer;
  };

  void conclude(Member& member, const Result<Submitted>& result) {
    try {
      if (!result) throw Failure(result.error());
      member.printer.conclude(result->outcome, result->ended_earlier);
    } catch (const Failure& failure) {
      failures_.push_back(failure);
      // At once, since the others may run for hours.
      if (members_.size() > 1)
        print_failure(restated(failure, {failure.kind, fmt::format("{}: {}", member.title, failure.what())}));
    }
  }

  std::deque<Member> members_;
  std::vector<Failure> failures_;
};

void print_driver(const Json& pod, const std::string& driver_container) {
  print_error(fmt::format("Application status (driver):\n{}", pod_block(pod, driver_container)));
}

}  // namespace

void submit(const std::vector<std::string>& words) {
  using Action = spark::Arguments::Action;
  const spark::Arguments arguments = spark::parse_arguments(words);
  if (arguments.action == Action::help) return print_out(fmt::format("{}{}", spark::usage(), submit_example));
  const spark::Application application = app::resolve_or_exec_spark(arguments);
  if (arguments.action == Action::version) return print_versions(application);
  if (arguments.action == Action::status) return app::list_drivers(arguments, application, print_driver);
  if (arguments.action == Action::kill) return app::kill_drivers(arguments, application);
  BatchPrinter printer;
  const Json objects = app::submit(arguments, application, printer.observer());
  arguments.dry_run ? print_json(objects) : printer.finish(false);
}

void apply(const Flags& flags) {
  BatchPrinter printer;
  const app::Applied applied = app::apply(flags, flags.apply, printer.observer());
  flags.apply.dry_run ? print_json(applied.dry_run_objects) : printer.finish(applied.wrote_data_objects);
}

}  // namespace relight::cli
