#include <fmt/format.h>

#include <cstdio>
#include <utility>

#include "adapters/base/log.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/locate.hpp"
#include "engine/objects.hpp"
#include "engine/retry.hpp"
#include "engine/stamp.hpp"

namespace relight::cli {
namespace {

// Prints a log that comes with the kubelet's timestamps, without them. They let a stream that was cut be taken up
// again with no line lost or repeated.
class LogPrinter {
 public:
  // The query that asks for the rest. The server rounds it down to the second.
  std::string resume() {
    partial_.clear();
    repeats_ = lines_at_last_time_;
    return last_time_.empty() ? "" : "&sinceTime=" + last_time_.substr(0, last_time_.find('.')) + "Z";
  }

  void add(std::string_view bytes) {
    constexpr std::size_t longest_line = std::size_t{1} << 20;
    for (std::size_t end = bytes.find('\n'); end != bytes.npos; end = bytes.find('\n')) {
      print_line(std::exchange(partial_, {}).append(bytes.substr(0, end + 1)));
      bytes.remove_prefix(end + 1);
    }
    if (partial_.append(bytes).size() > longest_line) finish();
    if (std::fflush(stdout) != 0) throw Failure({Error::Kind::failed, "cannot write to standard output"});
  }

  void finish() { print_line(std::exchange(partial_, {})); }

 private:
  void print_line(std::string_view line) {
    // They have a fixed width, so they compare as text.
    constexpr std::size_t width = std::string_view("2026-01-31T02:00:00.000000000Z").size();
    const std::string time(line.substr(0, width));
    if (line.size() > width && line[width] == ' ' && parse_timestamp(time)) {
      if (repeats_ > 0 && time <= last_time_) {
        repeats_ -= time == last_time_ ? 1 : 0;
        return;
      }
      repeats_ = 0;
      lines_at_last_time_ = time == last_time_ ? lines_at_last_time_ + 1 : 1;
      last_time_ = time;
      line.remove_prefix(width + 1);
    }
    std::fwrite(line.data(), 1, line.size(), stdout);
  }

  std::string partial_;
  std::string last_time_;
  int lines_at_last_time_ = 0;
  int repeats_ = 0;  // of those, how many the present stream has yet to pass
};

// Nothing if its pod is gone. A namesake's log would be another job's.
std::optional<DriverView> read_driver(Session& session, const Submission& record) {
  const Reply reply = session.get(record.pod_path());
  if (!reply.ok() && !reply.is(404))
    throw Failure({Error::Kind::failed, describe_failure("read the driver's pod", reply)});
  if (!is_pod_of(record, reply.body)) return std::nullopt;
  return view_driver(reply.body);
}

void wait_until_started(Session& session, const Submission& record) {
  log::info("waiting for the driver to start");
  Subscription watch;
  bool listed = false;
  session.await<bool>([&](const Callback<bool>& done) {
    WatchHandlers handlers;
    handlers.on_listing = [&] { listed = false; };
    handlers.on_object = [&, done](const Json& pod, bool deleted) {
      if (!is_pod_of(record, pod)) return;
      listed = true;
      const DriverView driver = view_driver(pod);
      if (deleted || driver.started || driver.ending) done(true);
    };
    handlers.on_listed = [&, done] {
      if (!listed) done(true);
    };
    handlers.on_trouble = [done](const Reply& reply) {
      const std::string message = describe_failure("watch the driver's pod", reply);
      is_refusal(reply) ? done(fail(Error::Kind::failed, message)) : log::warning(message);
    };
    watch = session.client.watch(pod_watch_path(record.ns, record.pod_name), std::move(handlers));
  });
}

Reply stream_log(Session& session, const Submission& record, bool follow, LogPrinter& printer) {
  const std::string path =
      fmt::format("{}/log?container={}&timestamps=true{}{}", record.pod_path(), name_for_url(record.driver_container),
                  follow ? "&follow=true" : "", printer.resume());
  Subscription stream;
  return session.await<Reply>([&](const Callback<Reply>& done) {
    stream = session.client.stream(
        path, [&](std::string_view bytes) { printer.add(bytes); }, done);
  });
}

void pause_for(Session& session, Millis delay) {
  const Subscription timer = session.loop.after(delay, [&] { session.loop.stop(); });
  session.loop.run();
}

}  // namespace

void logs(const Options& options) {
  using namespace std::chrono_literals;
  Session session(connection_for(options));
  const Submission record = locate(options, session).record;
  auto driver = read_driver(session, record);
  if (driver && !driver->started && !driver->ending && options.follow) {
    wait_until_started(session, record);
    driver = read_driver(session, record);
  }
  const std::string pod = fmt::format("Pod {}/{}", record.ns, record.pod_name);
  if (!driver) throw Failure({Error::Kind::failed, fmt::format("there is no log: {} does not exist", pod)});
  if (!driver->started)
    throw Failure({Error::Kind::failed, fmt::format("there is no log: the driver in {} has not started", pod)});

  constexpr int most_short_streams = 5;
  LogPrinter printer;
  for (int short_streams = 0;; pause_for(session, 1s)) {
    const Millis began = session.loop.now().steady;
    const Reply reply = stream_log(session, record, options.follow, printer);
    // A load balancer can end a quiet stream so cleanly that only the pod tells it from the log's end.
    if (options.follow) driver = read_driver(session, record);
    if (!driver || (reply.ok() && (!options.follow || driver->ending))) return printer.finish();
    short_streams = session.loop.now().steady - began > 10s ? 0 : short_streams + 1;
    if (is_refusal(reply) || short_streams == most_short_streams) {
      throw Failure({Error::Kind::failed, reply.ok() ? "the log keeps ending while the driver runs"
                                                     : describe_failure("read the log of " + pod, reply)});
    }
  }
}

}  // namespace relight::cli
