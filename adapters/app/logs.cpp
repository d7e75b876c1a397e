#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "adapters/app/audit.hpp"
#include "adapters/app/log_source.hpp"
#include "adapters/app/resumable_log.hpp"
#include "adapters/app/target.hpp"
#include "adapters/base/log.hpp"
#include "adapters/base/text.hpp"
#include "adapters/spark/log_text.hpp"
#include "engine/runtime/informer.hpp"
#include "engine/submission/driver_view.hpp"
#include "engine/submission/marks.hpp"

namespace relight::app {
namespace {

using namespace std::chrono_literals;

class OutageTolerance {
 public:
  // Throws Failure once the trouble has lasted too long.
  void tolerate(const std::string& action, const Reply& reply, Millis now) {
    const std::string message = describe_failure(action, reply);
    if (outage_.is_hopeless_after(reply, now)) throw Failure({Error::Kind::failed, message});
    if (std::exchange(last_message_, message) != message) log::warning(harmless(message));
  }

 private:
  Outage outage_;
  std::string last_message_;
};

class LogCommand {
 public:
  using OnText = std::function<void(std::string_view)>;

  LogCommand(const ConfigFlags& flags, const LogFlags& wanted, OnText on_text)
      : flags_(flags), wanted_(wanted), on_text_(std::move(on_text)), owner_{.executor = wanted.executor} {}

  void run(const std::string& target) {
    bool is_located = false;
    const auto falls_back = [&](const std::exception& error) {
      const auto journaled = is_located ? std::nullopt : locate_in_journal(flags_, target);
      if (journaled) owner_.record = journaled->record;
      if (kept_tail().empty()) return false;
      log::warning(harmless(fmt::format("this is the tail that the journal has kept: {}", error.what())));
      return true;
    };
    try {
      session_ = std::make_unique<Session>(connection_for(flags_));
      const Located located = locate(flags_, target, *session_);
      if (located.has_no_run) throw BadInput(located.record.cause.message);
      owner_.record = located.record;
      is_located = true;
      if (print_from_pod()) return;
      // A script that merges the two streams gets the log alone.
      if (isatty(STDERR_FILENO)) log::info("the pod's log is gone; this is the tail that the journal has kept");
    } catch (const Failure& failure) {
      if (!falls_back(failure)) throw;
    } catch (const BadInput& error) {  // there is no cluster to ask, or it is another one
      if (flags_.kubeconfig || flags_.context || !falls_back(error)) throw;
    }
    on_text_(spark::last_lines_of(kept_tail(), wanted_.tail));
  }

  void run_for(const Submission& record) {
    session_ = std::make_unique<Session>(connection_for(flags_));
    owner_.record = record;
    print_from_pod();
  }

 private:
  // Empty unless it can stand in for the log.
  std::string kept_tail() const {
    if (owner_.executor || owner_.record.row == 0 || has_printed_) return "";
    return open_history(flags_)->kept_log(owner_.record.row);
  }

  // False if the log is gone, and the kept tail is to be printed.
  bool print_from_pod() {
    auto source = find_source(false);
    if (source && !source->started && !source->ended && wanted_.follow) {
      wait_until_started(source->pod);
      source = find_source(true);
    }
    if (source && source->started) return print_stream(*source);
    if (kept_tail().empty()) throw Failure({Error::Kind::failed, owner_.why_no_log(source)});
    return false;
  }

  std::optional<LogSource> find_source(bool outlasts_outages) {
    const std::string action = fmt::format("read {}'s pod", owner_.title());
    for (;; session_->sleep(1s)) {
      const Reply reply = session_->get(owner_.lookup_path());
      if (reply.ok() || reply.is(404)) return owner_.source_in(reply.body);
      if (!outlasts_outages) throw Failure({Error::Kind::failed, describe_failure(action, reply)});
      tolerance_.tolerate(action, reply, session_->loop.now().steady);
    }
  }

  void wait_until_started(const Json& pending) {
    log::info(fmt::format("waiting for {} to start", owner_.title()));
    std::optional<Informer> informer;
    session_->await<bool>([&](const Callback<bool>& done) {
      Informer::Options options{pod_watch_path(namespace_of(pending), object_name(pending))};
      options.on_object = [&, done](const Json& pod, Informer::Presence presence) {
        const DriverView view = view_driver(pod);
        if (presence != Informer::Presence::present || uid_of(pod) != uid_of(pending) || view.started || view.ending)
          done(true);
      };
      options.on_synced = [&, done] {
        if (informer->empty()) done(true);
      };
      options.on_trouble = [&](const Informer::Trouble& trouble) {
        tolerance_.tolerate(fmt::format("watch {}'s pod", owner_.title()), trouble.reply, session_->loop.now().steady);
      };
      informer.emplace(std::move(options)).watch(session_->client, session_->loop);
    });
  }

  Reply stream_once(const LogSource& source, ResumableLog& text) {
    std::string rest = text.resume();
    if (rest.empty() && wanted_.tail) rest = fmt::format("&tailLines={}", *wanted_.tail);
    const std::string path =
        fmt::format("{}&timestamps=true{}{}", source.path(), wanted_.follow ? "&follow=true" : "", rest);
    Subscription stream, silence;
    return session_->await<Reply>([&](const Callback<Reply>& done) {
      const auto await_more = [&, done] {
        if (may_fall_silent(source)) return;
        silence = session_->loop.after(10s, [done] { done(Reply{.message = "nothing came for 10 s"}); });
      };
      const auto on_bytes = [&, await_more](std::string_view bytes) {
        has_printed_ |= has_a_line(bytes);
        text.add(bytes);
        await_more();
      };
      stream = session_->client.stream(path, on_bytes, done);
      await_more();
    });
  }

  bool may_fall_silent(const LogSource& source) const { return wanted_.follow && !source.ended; }

  bool print_stream(const LogSource& source) {
    ResumableLog text(on_text_);
    for (int failed_streams = 0;; session_->sleep(1s)) {
      const Millis began = session_->loop.now().steady;
      const Reply reply = stream_once(source, text);
      // A load balancer can end a quiet stream so cleanly that only the pod tells it from the log's end.
      const auto latest = wanted_.follow ? find_source(true) : source;
      if (!latest || (reply.ok() && (!wanted_.follow || latest->ended))) break;
      const bool has_lasted = may_fall_silent(source) && session_->loop.now().steady - began > 10s;
      failed_streams = has_lasted ? 0 : failed_streams + 1;
      // An API server that restarts answers 403 until it has read the roles, and a kubelet 404 until it has its pods.
      const bool may_be_restarting = wanted_.follow && (reply.is(403) || reply.is(404));
      // A kubelet also ends a log some seconds before it reports the exit.
      const int most_failed_streams = wanted_.follow && !reply.is(403) ? 60 : 5;
      if ((is_refusal(reply) && !may_be_restarting) || failed_streams >= most_failed_streams || !kept_tail().empty()) {
        throw Failure({Error::Kind::failed,
                       reply.ok() ? fmt::format("the log keeps ending while {} runs", owner_.title())
                                  : describe_failure("read the log of " + title_of("Pod", source.pod), reply)});
      }
    }
    if (!kept_tail().empty()) return false;
    text.finish();
    return true;
  }

  const ConfigFlags& flags_;
  const LogFlags& wanted_;
  OnText on_text_;
  LogOwner owner_;
  std::unique_ptr<Session> session_;
  OutageTolerance tolerance_;
  bool has_printed_ = false;
};

}  // namespace

void read_log(const ConfigFlags& flags, const std::string& target, const LogFlags& wanted,
              const std::function<void(std::string_view)>& on_text) {
  LogCommand(flags, wanted, on_text).run(target);
}

void read_log_of_pod(const ConfigFlags& flags, const Submission& record, const LogFlags& wanted,
                     const std::function<void(std::string_view)>& on_text) {
  LogCommand(flags, wanted, on_text).run_for(record);
}

}  // namespace relight::app
