#include "engine/controllers/quota/ledger.hpp"

#include <algorithm>

#include "engine/submission/driver_view.hpp"
#include "engine/submission/footprint.hpp"
#include "engine/submission/marks.hpp"
#include "engine/submission/wanted.hpp"

namespace relight::quota {
namespace {

constexpr Millis longest_watch_lag = std::chrono::minutes(1);
constexpr Millis reservation_lifetime = std::chrono::minutes(10);  // from the driver's start

std::string collection_in(const std::string& scope, const std::string& plural) {
  return scope.empty() ? "/api/v1/" + plural : core_collection(scope, plural);
}

// Anyone who creates pods can write it, and nesting without end would overflow the stack.
Json reservation_of(const Json& pod) {
  constexpr std::size_t longest = 8192;
  const std::string& text = annotation_of(pod, annotation::reservation);
  return text.empty() || text.size() > longest ? Json() : Json::parse(text, nullptr, false);
}

// An empty one if there is none.
template <class Map>
const typename Map::mapped_type& entry_of(const Map& map, const std::string& key) {
  static const typename Map::mapped_type none{};
  const auto found = map.find(key);
  return found == map.end() ? none : found->second;
}

// A recovery may yet finish it.
bool will_go_on(const Submission& row, Instant on_server) {
  const auto* start = row.state.find<Unreleased>();
  if (!start) return is_live(row.state);
  return row.owner_alive || (start->resumable && on_server <= start->resume_deadline);
}

}  // namespace

Ledger::Ledger(Runtime& runtime, const std::string& scope, Listener listener)
    : runtime_(runtime),
      listener_(std::move(listener)),
      quota_watch_(watch_into(quotas_, scope, "resourcequotas")),
      limit_range_watch_(watch_into(limit_ranges_, scope, "limitranges")),
      pod_watch_(runtime,
                 {.collection = collection_in(scope, "pods"),
                  .label_selector = "spark-role",
                  .wanted = &wanted::of_reserving_pod(),
                  .on_object = std::bind_front(&Ledger::on_pod, this),
                  .on_trouble = listener_.on_trouble},
                 [this](bool is_live) {
                   if (!is_live) applications_.clear(), application_of_pod_.clear();
                   listener_.on_settled();
                 }) {}

OptionalWatch Ledger::watch_into(ByNamespace& objects, const std::string& scope, const char* plural) {
  const auto on_object = [this, &objects](const Json& object, Informer::Presence presence) {
    const std::string& ns = namespace_of(object);
    if (presence == Informer::Presence::present) {
      (objects[ns][uid_of(object)] = object)["metadata"].erase("managedFields");
    } else if (objects[ns].erase(uid_of(object)); objects[ns].empty()) {
      objects.erase(ns);
    }
    listener_.on_limits(ns);
  };
  return {runtime_,
          {.collection = collection_in(scope, plural), .on_object = on_object, .on_trouble = listener_.on_trouble},
          [this, &objects](bool is_live) {
            if (!is_live) objects.clear();
            listener_.on_settled();
          }};
}

void Ledger::open_all() {
  if (!pods_watched_since_) pods_watched_since_ = runtime_.clock.now().wall;
  for (OptionalWatch* watch : {&quota_watch_, &limit_range_watch_, &pod_watch_}) watch->open();
}

bool Ledger::is_settled() const {
  return quota_watch_.is_settled() && limit_range_watch_.is_settled() && pod_watch_.is_settled();
}

void Ledger::on_pod(const Json& pod, Informer::Presence presence) {
  const std::string& ns = namespace_of(pod);
  if (presence != Informer::Presence::present) return forget_pod(ns, uid_of(pod));
  const auto [known, is_new] = application_of_pod_.try_emplace(uid_of(pod), label_of(pod, "spark-app-selector"));
  Application& application = applications_[ns][known->second];
  const std::string& role = label_of(pod, "spark-role");
  application.pods += is_new ? 1 : 0;
  application.executors_started += is_new && role == "executor" ? 1 : 0;
  if (role == "driver") {
    const DriverView driver = view_driver(pod);
    application.driver_uid = uid_of(pod);
    application.reservation = driver.ending || driver.deletion_deadline ? Json() : reservation_of(pod);
    if (driver.started && !application.started_at)
      application.started_at = driver.started_at.value_or(runtime_.clock.now().on_server());
  }
  if (is_new || role == "driver") listener_.on_pods(ns);
}

void Ledger::forget_pod(const std::string& ns, const std::string& uid) {
  const auto known = application_of_pod_.extract(uid);
  if (!known) return;
  auto& applications = applications_[ns];
  Application& application = applications[known.mapped()];
  if (application.driver_uid == uid) {
    application = {.pods = application.pods};
    const Millis now = runtime_.clock.now().steady;
    gone_drivers_.emplace_back(now, uid);
    while (gone_drivers_.front().first + 2 * longest_watch_lag < now) gone_drivers_.pop_front();
  }
  if (--application.pods == 0) applications.erase(known.mapped());
  if (applications.empty()) applications_.erase(ns);
  listener_.on_pods(ns);
}

bool Ledger::has_driver(const std::string& ns, const std::string& app_id) const {
  return !entry_of(entry_of(applications_, ns), app_id).driver_uid.empty();
}

Demands Ledger::reserved_by(const Application& application, int started) const {
  if (application.started_at && *application.started_at + reservation_lifetime <= runtime_.clock.now().on_server())
    return {};
  return reserved_demands(application.reservation, std::max(application.executors_started, started));
}

std::vector<std::string> Ledger::reserving(const std::string& ns) const {
  std::vector<std::string> ids;
  for (const auto& [id, application] : entry_of(applications_, ns)) {
    if (!reserved_by(application, 0).empty()) ids.push_back(id);
  }
  return ids;
}

Instant Ledger::has_seen_up_to() const {
  const Instant now = runtime_.clock.now().wall;
  return std::max(pods_watched_since_.value_or(now), now - longest_watch_lag);
}

bool Ledger::has_seen_pod_of(const Submission& row) const {
  return has_driver(row.ns, row.app_id) ||
         std::ranges::any_of(gone_drivers_, [&](const auto& gone) { return gone.second == row.pod_uid; });
}

Room Ledger::room_in(const std::string& ns, const std::vector<Submission>& admitted,
                     const std::map<std::string, int>& started) const {
  Room room{.may_miss_limit_ranges = !limit_range_watch_.is_live()};
  for (const auto& [uid, quota] : entry_of(quotas_, ns)) room.quotas.push_back(quota);
  for (const auto& [uid, range] : entry_of(limit_ranges_, ns)) room.limit_ranges.push_back(range);
  const auto promise = [&room](const Demands& more) {
    room.promised.insert(room.promised.end(), more.begin(), more.end());
  };
  for (const auto& [id, application] : entry_of(applications_, ns))
    promise(reserved_by(application, entry_of(started, id)));
  for (const Submission& row : admitted) {
    if (!will_go_on(row, runtime_.clock.now().on_server())) continue;
    const bool is_seen = has_seen_pod_of(row);
    promise(own_demands(row, is_seen || !row.pod_uid.empty()));
    if (!is_seen) promise(reserved_demands(field(row.footprint(), {"reservation"}), 0));
  }
  return room;
}

}  // namespace relight::quota
