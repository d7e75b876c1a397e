#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <tuple>
#include <vector>

#include "relight/time.hpp"

namespace relight::sim {

// Virtual time: everything that will happen, in order.
class Agenda {
 public:
  Millis now() const { return now_; }
  Instant wall() const { return Instant(std::chrono::seconds(1'767'268'800)) + now_; }

  void after(Millis delay, std::function<void()> happening) {
    entries_.push_back({now_ + delay, ++last_number_, std::move(happening)});
    std::push_heap(entries_.begin(), entries_.end(), is_later);
  }

  // False if the time was up first.
  bool run_until(const std::function<bool()>& condition, Millis patience) {
    const Millis deadline = now_ + patience;
    while (!condition()) {
      if (entries_.empty() || entries_.front().at > deadline) {
        now_ = deadline;
        return false;
      }
      std::pop_heap(entries_.begin(), entries_.end(), is_later);
      const Entry entry = std::move(entries_.back());
      entries_.pop_back();
      now_ = entry.at;
      entry.happening();
    }
    return true;
  }

  void run_for(Millis time) {
    run_until([] { return false; }, time);
  }

 private:
  struct Entry {
    Millis at;
    std::uint64_t number;
    std::function<void()> happening;
  };
  static bool is_later(const Entry& one, const Entry& other) {
    return std::tie(one.at, one.number) > std::tie(other.at, other.number);
  }

  Millis now_{0};
  std::uint64_t last_number_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace relight::sim
