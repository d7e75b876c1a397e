#pragma once

#include <string>
#include <vector>

#include "relight/cluster.hpp"

// The paths and bodies of requests.
namespace relight {

inline constexpr const char* merge_patch = "application/merge-patch+json";

// A name that a pod's author chose and no one has validated. One that no object can have is replaced by another such,
// so that it cannot reshape the URL that it goes into.
std::string name_for_url(const std::string& name);
std::string path_of_pod(const Json& pod);
std::string pod_watch_path(const std::string& ns, const std::string& name);
// One for each of these namespaces, or with none the whole cluster's. `group` is "/api/v1" or "/apis/GROUP/VERSION".
std::vector<std::string> collections_in(const std::vector<std::string>& namespaces, const std::string& group,
                                        const std::string& plural);
// The server checks a write to this path, and stores nothing.
std::string as_dry_run(const std::string& path);

// Those of a delete that only this object will pass and, given a version, only while it is unchanged.
Json delete_options(const std::string& uid, const std::string& version = "");
// A merge patch that gives just this version of the object that whole status.
Json status_patch(const Json& object, const Json& status);
// `about` is a reference to an object, and `type` is Normal or Warning.
Json event_about(const Json& about, const std::string& name, const char* type, const std::string& reason,
                 const std::string& message, Instant now);
Request pod_access_review(const std::string& ns, const char* verb);
// Asks who this user is. Servers answer it from 1.28 on.
Request self_review();

}  // namespace relight
