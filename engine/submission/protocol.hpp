#pragma once

#include <optional>
#include <string>

#include "engine/submission/footprint.hpp"
#include "engine/submission/step.hpp"

// The submission protocol and its actions. protocol.cpp says in which order they come, and what they return.
namespace relight {

// Makes the next move that the submission's state and the replies so far allow.
void advance(Step& step);

// ownership.cpp: who may act on a submission, and whether it should go on at all.

// It has neither an outcome nor a cancel.
bool is_open_to_cancel(const Submission& record);
// True if this pass journals the cancel that is its goal.
bool journal_cancel(Step& step);

// True if this process may carry on with the present state. Waits for a live owner, takes over from a dead one, and
// turns a submission that must not be released towards rollback.
bool take_charge(Step& step);

inline std::string cancel_reason(const Submission& record) { return "cancelled by " + record.cancelled_by; }

// queue.cpp: waiting for room in a ResourceQuota. Whose turn it is, engine/controllers/quota decides.

bool await_turn(Step& step);
// The resume window begins here.
void admit_from_queue(Step& step);
// A create was refused. The submission goes back to its place in the queue, if it may wait, or else is rolled back.
void meet_full_quota(Step& step, const Cause& refusal);
// Rolls back. A start of the same id that follows within this time gets its place.
void give_up_place(Step& step, const Cause& cause, Millis kept_for);

// create.cpp: the actions that build a submission up to its release.

// Asks the server whether this user could lift a gate. No answer means the latch.
bool choose_route(Step& step);
bool create_pre_resource(Step& step, const Resource& resource);
bool create_pod(Step& step);
// Rolls back, and has the journal keep this namespace's next starts on the latch.
void abandon_gate(Step& step, const Cause& cause);
// Makes sure that the pod is still ours to finish, and reads the route off it.
bool check_pod(Step& step);
bool give_owner(Step& step, const Resource& pre_resource);
bool create_owned(Step& step, const Resource& resource);
// Holds the release for mounted ConfigMaps and Secrets that others create, if the job asks for that.
bool await_mounts(Step& step);
// In place of `advance`, for the dry run of a new start: asks the server whether it would take each object.
void try_creates(Step& step);

// claims.cpp: a claim that a submission creates belongs to its pod, as with stock Spark. Once another run mounts it, it
// must not go with that pod, so it becomes the user's own: it loses its owner, and the labels by which Spark or a sweep
// deletes it.

// For every claim that this submission's driver or executors will mount.
bool keep_mounted_claims(Step& step);
// For one that has been read. Any other object is left as it is.
bool keep_claim(Step& step, const std::string& path, const Json& claim);

// namesake.cpp: what to do when another object has a name that a submission needs. Free it if that is safe, or else
// roll back.

// A fixed pod name is freed from an earlier attempt that has ended, and from an unreleased driver that the same
// controller asked for before it crashed and chose a new id.
void displace_pod(Step& step, const Json& theirs);

// Another journal's start of this attempt has made it. Either that start goes on to its pod, or it has died.
void displace_pre_resource(Step& step, const Resource& wanted, const Json& theirs);

// release.cpp: the one write that lets a driver start, on either route.

bool lift_gate(Step& step);
bool create_latch(Step& step);

// follow.cpp: the actions that follow a released driver to its end.

// Every driver is pending for a moment, and that is not worth a commit.
inline constexpr Millis ordinary_pending = std::chrono::seconds(2);

// True once the pod has been seen, or is known to be gone.
bool look_at_driver(Step& step);
// Examines a failure, leaves the receipt, and then journals the end.
void end_attempt(Step& step, Ending ending);
// Each is true if there is such a thing to journal, and it is at work on that.
bool record_ending(Step& step);
bool record_deletion(Step& step);
// Corrects `lost` if the driver's outcome is seen after all. When another process has just found the pod gone, this
// one's watch may yet show it.
bool confirm_loss(Step& step);
// Journals why a driver has not started, and turns to deleting it once its start timeout has passed.
bool explain_pending(Step& step);

// remains.cpp: what is read of a driver while its pod is still there. Each is done within a few seconds, with whatever
// it has by then, and none can change an outcome.

// Finds the exception and the log's tail, and with them and the executors' fate gives the ending its exact cause.
bool examine_failure(Step& step, Ending& ending);
// The same for a row that was journaled as failed from the first, if that is the goal.
bool examine_found_failure(Step& step);
// For a driver that has not failed, and whose pod is about to be deleted.
bool keep_log_tail(Step& step);
// Reads the image, arguments and settings of a driver that this journal did not submit, for the next commit.
bool describe_driver(Step& step);

// remove.cpp: the actions that take a submission back. Each is done only once a read shows that its objects are gone.

// False while a create of ours may yet land, and gives up when the cleanup has taken too long.
bool may_clean_up(Step& step);
// The guarded delete of the submission's own pod. Goes back to `released` if the release got there first.
bool withdraw_pod(Step& step);
// Every pod of this id and attempt, released or not, and their executors. A driver that has ended is left alone.
bool delete_cancelled_pods(Step& step);
// A pod that carries an ended start's application id and should not exist. Finishes if it is one to keep.
bool sweep_pod(Step& step);
enum class KnownBy { app_label, uid };
// What the garbage collector will never take. Call it only once no pod has the application id.
bool delete_ownerless(Step& step, KnownBy known_by = KnownBy::app_label);
// Starts the pass afresh after a pause, since this has yet to go.
void look_again_for(Step& step, const std::string& kind, const Json& object);

// foreign_rows.cpp: a foreign row only records a driver of stock Spark's, or of another journal's. Building it and
// taking it back are not this journal's to do. Once it is released it is followed, and can be cancelled, like any
// other.

// Takes the place of the protocol in the states in which the two differ. False in the rest.
bool follow_foreign(Step& step);
// True if an unreleased driver has been released by its submitter or has gone, or if that is being found out.
bool record_foreign_release(Step& step);

// resource_rows.cpp: a SparkApplication's status may name a pod that this journal holds to be unreleased, so only the
// resource's controller finishes or withdraws it.

// For anyone else, in the unreleased states: records what has become of the pod, and changes nothing.
void follow_unclaimed(Step& step);

// expire.cpp: --delete-ended-after, and what it shares with the repairs of foreign drivers. All need the goal Recover.

bool delete_ended_driver(Step& step);
// A fresh copy, or null if it is gone or outside the selector, which the server is left to evaluate.
std::optional<const Json*> read_selected_pod(Step& step);
// For those who look at the pod and not at the journal. It is not worth failing for.
bool leave_event(Step& step, const char* reason, const std::string& message);

}  // namespace relight
