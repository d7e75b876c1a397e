#pragma once

#include <tl/expected.hpp>

#include <functional>
#include <stdexcept>
#include <string>

namespace relight {

// Thrown while reading what the user gave us, before anything is written. The message names the cause and the file.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Checked in every build. A process that has broken one stops, and leaves its work to recovery as a crash would.
inline void invariant(bool holds, const char* what) {
  if (!holds) throw std::logic_error(std::string("a bug in Relight: it is not true that ") + what);
}

// How work that finishes later reports failure. The kinds are the exit statuses.
struct Error {
  enum class Kind { failed = 1, bad_input = 2, unsettled = 3 };
  Kind kind = Kind::failed;
  std::string message;
  bool overloaded = false;   // nothing was done, and the same request may work later
  bool is_of_quota = false;  // its queue is full
};

template <class T>
using Result = tl::expected<T, Error>;

// Called once, on the loop's thread.
template <class T>
using Callback = std::function<void(Result<T>)>;

inline tl::unexpected<Error> fail(Error::Kind kind, std::string message) {
  return tl::unexpected(Error{kind, std::move(message)});
}

}  // namespace relight
