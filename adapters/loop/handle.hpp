#pragma once

#include <uv.h>

#include <memory>
#include <system_error>

#include "adapters/loop/loop.hpp"

namespace relight {

inline void check_uv(int result, const char* call) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), call);
}

// Owns a libuv handle. Dropping it stops its callbacks at once; libuv lets go of the memory on a later turn.
template <class Native>
class Handle {
 public:
  // `owner` is what owner_of() gives back in a callback.
  Handle(Loop& loop, void* owner) : loop_(loop.native()), native_(new Native{}) { native_->data = owner; }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (native_->loop) {
      uv_close(reinterpret_cast<uv_handle_t*>(native_),
               [](uv_handle_t* closed) { delete reinterpret_cast<Native*>(closed); });
    } else {
      delete native_;  // its uv_*_init failed
    }
  }

  Native* get() const { return native_; }

 private:
  std::shared_ptr<uv_loop_t> loop_;
  Native* native_;
};

template <class Owner, class Native>
Owner& owner_of(Native* handle) {
  return *static_cast<Owner*>(handle->data);
}

}  // namespace relight
