#include "store/lock_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <limits>
#include <random>
#include <thread>

#include "relight/journal.hpp"

namespace relight::store {
namespace {

constexpr OwnerId write_byte = 0;

struct flock one_byte(short type, OwnerId byte) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

}  // namespace

LockFile::LockFile(const std::filesystem::path& journal, Access access)
    : path_(std::filesystem::canonical(journal).concat("-locks")),
      descriptor_(open(path_.c_str(), O_CLOEXEC | (access == Access::own ? O_RDWR | O_CREAT : O_RDONLY), 0600)) {
  if (access == Access::look) return;  // with no file, no owner is alive
  if (descriptor_ < 0) fail_to("open");
  // Random, so that it is no dead owner's either.
  std::random_device entropy;
  self_ = std::uniform_int_distribution<OwnerId>(write_byte + 1, std::numeric_limits<OwnerId>::max() - 1)(entropy);
  if (!try_set(F_WRLCK, self_)) fail_to("lock");
}

LockFile::~LockFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool LockFile::is_alive(OwnerId owner) const {
  if (descriptor_ < 0 || owner == write_byte) return false;
  if (owner == self_) return true;
  struct flock holder = one_byte(F_RDLCK, owner);
  if (fcntl(descriptor_, F_OFD_GETLK, &holder) != 0) fail_to("test a lock on");
  return holder.l_type != F_UNLCK;
}

// Polled, because a blocking lock could not be given up.
void LockFile::lock() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!try_set(F_WRLCK, write_byte)) {
    if (errno != EAGAIN && errno != EACCES) fail_to("lock");
    if (std::chrono::steady_clock::now() > deadline) {
      throw JournalError(fmt::format("another process has held the write lock on {} for 60 s", path_.string()));
    }
    std::this_thread::sleep_for(1ms);
  }
}

void LockFile::unlock() noexcept { try_set(F_UNLCK, write_byte); }

bool LockFile::try_set(short type, OwnerId byte) const {
  struct flock wanted = one_byte(type, byte);
  return fcntl(descriptor_, F_OFD_SETLK, &wanted) == 0;
}

void LockFile::fail_to(const char* action) const {
  throw JournalError(fmt::format("cannot {} {}: {}", action, path_.string(), std::strerror(errno)));
}

}  // namespace relight::store
