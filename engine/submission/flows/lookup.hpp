#pragma once

#include <optional>
#include <string>

#include "engine/submission/flows/engine.hpp"
#include "engine/submission/stamp.hpp"

// Finding an id's latest attempt, in a journal that may have been lost since, and in the cluster.
namespace relight {

struct Latest {
  std::optional<Submission> journaled;
  // A pod that the journal does not know, of the same attempt or a later one. It has no row yet.
  std::optional<Submission> found;
  // A pod of any attempt whose driver has not ended.
  std::optional<std::string> unended_pod;
  // The receipt of an attempt that the journal does not know to have run. It has no row yet.
  std::optional<Submission> receipt;
  // How the driver ended that the journal calls lost, by its pod or its receipt.
  std::optional<DriverView> correction;

  // The one that counts. An attempt that has ended here is not revived by another journal's pod for it.
  const std::optional<Submission>& current() const;
  // The same, as it will be once its correction is journaled.
  std::optional<Submission> shown() const;
  // The pod that was found is of an attempt that the journal knows to be over.
  bool attempt_has_ended() const;
};

// Looks in the cluster unless the journal's latest attempt is unfinished and its own. With `trust_watch`, the daemon's
// watch may answer instead.
void find_latest(Engine& engine, const Identity& identity, bool trust_watch, Callback<Latest> done);
// The same, but it first journals a receipt or a correction, and so reports neither.
void catch_up(Engine& engine, const Identity& identity, bool trust_watch, Callback<Latest> done);
// As find_latest, for a command that has read the journal itself.
void complete_from_cluster(RetryingClient& client, const std::string& cluster, const Identity& identity,
                           std::optional<Submission> journaled, Callback<Latest> done);
// The row that one of Relight's pods describes. Without our gate, its conf ConfigMap tells whether it is released.
void describe_pod(RetryingClient& client, const std::string& cluster, const Json& pod, Callback<Submission> done);

struct NewRow {
  Submission record;
  std::optional<Submission> follows;  // the id's latest row, as it was read
  Json details;
  std::optional<std::string> actor;  // if it is not this process's user
  bool for_a_cancel = false;
};

// Gives a new start its row: `queued` if it has to wait for quota, and otherwise `accepted`.
void insert_start(Engine& engine, NewRow row, Callback<std::optional<Submission>> done);
// Gives any row to the journal, such as that of a pod found in the cluster. Nothing if the id's latest row has changed.
void insert_row(Engine& engine, NewRow row, Callback<std::optional<Submission>> done);

}  // namespace relight
