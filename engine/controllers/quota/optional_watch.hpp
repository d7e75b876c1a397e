#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "engine/runtime/informer.hpp"
#include "engine/runtime/runtime.hpp"

namespace relight::quota {

// An informer that is done without if it is refused, so that those who wait do not all keep asking.
class OptionalWatch {
 public:
  // `on_settled` is told of each whole list, and with false of a refusal, after which nothing that it told holds.
  OptionalWatch(Runtime& runtime, Informer::Options options, const std::function<void(bool is_live)>& on_settled)
      : runtime_(runtime), options_(std::move(options)) {
    options_.on_synced = [this, on_settled] {
      is_live_ = true;
      on_settled(true);
    };
    options_.on_trouble = [this, on_settled, on_other = options_.on_trouble](const Informer::Trouble& trouble) {
      if (!is_refusal(trouble.reply)) return on_other(trouble);
      is_live_ = false;
      refused_at_ = runtime_.clock.now().steady;
      closing_ = runtime_.clock.after(Millis(0), [this] { informer_.reset(); });
      on_settled(false);
    };
  }
  OptionalWatch(const OptionalWatch&) = delete;
  OptionalWatch& operator=(const OptionalWatch&) = delete;

  // Unless it is open, or has been refused lately.
  void open() {
    constexpr Millis between_tries = std::chrono::seconds(30);
    if (informer_ || (refused_at_ && runtime_.clock.now().steady < *refused_at_ + between_tries)) return;
    informer_.emplace(options_).watch(runtime_.api, runtime_.clock);
  }

  bool is_live() const { return is_live_; }
  bool is_settled() const { return is_live_ || refused_at_; }

 private:
  Runtime& runtime_;
  Informer::Options options_;
  std::optional<Informer> informer_;
  bool is_live_ = false;
  std::optional<Millis> refused_at_;
  Subscription closing_;
};

}  // namespace relight::quota
