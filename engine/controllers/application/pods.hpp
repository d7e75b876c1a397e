#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/submission/driver_view.hpp"

// The little that is kept of the pods that have a SparkApplication's name in their label.
namespace relight::application {

struct DriverPod {
  // `submission_label` is the dialect's.
  DriverPod(const Json& pod, const char* submission_label, bool deletion_seen = false);

  std::string name, uid, app_id;
  std::string owner_uid;   // of the SparkApplication that owns it, if one does
  std::string submission;  // which of that one's runs it is, if it says
  bool is_relights = false;
  DriverView view;
  bool is_ready = false;
  bool is_deleted = false;  // this is its last copy

  bool is_leaving() const { return view.deletion_deadline.has_value(); }
};

struct ExecutorPod {
  enum class Stage { pending, running, succeeded, failed, vanished };

  explicit ExecutorPod(const Json& pod);

  std::string name, app_id;
  std::string owner_uid;  // as above. Kubeflow's operator makes the resource a second owner
  Stage stage = Stage::pending;
  bool is_ready = false;
  bool is_deleted = false;

  bool operator==(const ExecutorPod&) const = default;
};

// By UID. Those that are deleted stay until the status has taken note of them.
struct Pods {
  std::map<std::string, DriverPod> drivers;
  std::map<std::string, ExecutorPod> executors;

  std::vector<std::string> deleted_executors() const;
  void forget_deleted_drivers();
  void forget_deleted_executors();
};

}  // namespace relight::application
