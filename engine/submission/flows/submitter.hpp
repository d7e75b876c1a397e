#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/submission/admission.hpp"
#include "engine/submission/flows/lookup.hpp"

namespace relight {

// Renders one start: with the application id of a pod that is being adopted, and otherwise with a new one.
using Renderer = std::function<void(int attempt, std::optional<std::string> app_id, Callback<Plan>)>;

struct SubmitRequest {
  Job job;
  Identity identity;  // with a random id, if the job has none
  Caller caller;
  bool wait = false;
  Renderer render;
  Progress progress;
  bool dry_run = false;            // the server is asked whether it would take each object, and nothing is written
  std::optional<Plan> first_plan;  // of attempt 1, if that has been rendered already
};

struct Submitted {
  Outcome outcome;
  bool is_repeat = true;       // an earlier request began this start
  bool ended_earlier = false;  // the outcome is an earlier command's, and nothing ran
};

// Takes one job through admission, again and again if other processes or an earlier start are in the way, and then
// to its release or its end.
class Submitter {
 public:
  Submitter(Engine& engine, SubmitRequest request, Callback<Submitted> done)
      : engine_(engine), request_(std::move(request)), done_(std::move(done)) {}

  void begin();
  // Call it after ActiveSubmissions::interrupt. Between runs there is nothing to take back, so it ends at once.
  void interrupt();

 private:
  bool stays_in_queue() const { return request_.caller.origin != api_origin; }
  void rehearse();
  void look_up();
  void judge(const Latest& latest);
  void adopt(const Latest& latest);
  void prepare(int attempt, std::function<void()> prepared);
  void start(int attempt, const std::optional<Submission>& follows);
  void settle(const Submission& record, Orders orders);
  void render(int attempt, std::optional<std::string> app_id, std::function<void(const NewStart&, Plan)> rendered);
  void insert(Submission record, const std::optional<Submission>& follows, std::function<void(Submission)> inserted);
  void run(Submission record, Orders orders, Progress progress, std::function<void(Outcome)> ran);
  void do_without_gate(const Submission& failed);
  void finish(Result<Submitted> result);

  Engine& engine_;
  SubmitRequest request_;
  Callback<Submitted> done_;      // empty once called
  std::map<int, Plan> prepared_;  // by attempt
  int rounds_ = 0;
  bool writing_ = false;
  std::int64_t fresh_row_ = 0;  // whose state has just been read off its pod
};

}  // namespace relight
