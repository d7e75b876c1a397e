#include "adapters/api/metered_ports.hpp"

#include <utility>

namespace relight::api {
namespace {

// Asking for what is not there is part of the protocol.
void count_api_error(Metrics& metrics, const Reply& reply) {
  if (reply.ok() || reply.is(404)) return;
  const bool answered = reply.delivery == Delivery::answered;
  metrics.api_errors.Add({{"status", answered ? std::to_string(reply.status) : "none"}}).Increment();
}

class MeteredCluster : public Cluster {
 public:
  MeteredCluster(Cluster& cluster, Metrics& metrics) : cluster_(cluster), metrics_(metrics) {}

  void send(Request request, std::function<void(Reply)> on_reply) override {
    // A log fails by its kubelet, or by a right that is optional.
    if (request.is_log) return cluster_.send(std::move(request), std::move(on_reply));
    cluster_.send(std::move(request), [this, on_reply = std::move(on_reply)](Reply reply) {
      count_api_error(metrics_, reply);
      on_reply(std::move(reply));
    });
  }

  Subscription watch(std::string collection, WatchHandlers handlers) override {
    // A relist with no error before it means that the watch expired.
    auto list_expected = std::make_shared<bool>(true);
    handlers.on_listing = [this, list_expected, also = std::move(handlers.on_listing)] {
      if (!std::exchange(*list_expected, false)) metrics_.watch_restarts.Increment();
      if (also) also();
    };
    handlers.on_trouble = [this, list_expected, also = std::move(handlers.on_trouble)](const Reply& reply) {
      *list_expected = true;
      if (!reply.is(404)) metrics_.watch_restarts.Increment();  // that is a CRD which is not installed
      count_api_error(metrics_, reply);
      if (also) also(reply);
    };
    return cluster_.watch(std::move(collection), std::move(handlers));
  }

 private:
  Cluster& cluster_;
  Metrics& metrics_;
};

}  // namespace

std::unique_ptr<Cluster> metered(Cluster& cluster, Metrics& metrics) {
  return std::make_unique<MeteredCluster>(cluster, metrics);
}

void count_commit(Metrics& metrics, const std::vector<Record>& records, const std::vector<CommitResult>& results,
                  double took_s) {
  metrics.commit_time.Observe(took_s);
  for (std::size_t index = 0; index < records.size(); ++index) {
    const auto* change = std::get_if<Change>(&records[index]);
    if (!change || results.at(index).kind != CommitResult::Kind::applied) continue;
    const Submission& sent = change->submission;
    if (sent.row == 0) metrics.recorded.Add({{"origin", sent.origin}}).Increment();
    if (change->was_queued && sent.state != State::queued) {
      metrics.queue_time
          .Add({{"namespace", sent.ns}, {"admitted", sent.state == State::accepted ? "true" : "false"}},
               prometheus::Histogram::BucketBoundaries{1, 5, 15, 60, 300, 900, 1800, 3600, 14400})
          .Observe(std::chrono::duration<double>(change->entry.at - sent.accepted_at).count());
    }
    if (!is_final(sent.state) || change->had_ended) continue;
    metrics.ended.Add({{"state", std::string(name_of(sent.state))}}).Increment();
    if (const Diagnosis* diagnosis = sent.diagnosis())
      metrics.causes.Add({{"cause", std::string(diagnosis->cause)}}).Increment();
  }
}

}  // namespace relight::api
