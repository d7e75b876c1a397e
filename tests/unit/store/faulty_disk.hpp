#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/unit/support/temp_dir.hpp"

namespace relight::store::disk {

// A journal's files by name. The log's index and the locks hold nothing that outlives a process, and are left out.
using Files = std::map<std::string, std::string>;

enum class Operation { open, read, write, truncate, sync, size, remove, map };

// A folder of real files, and SQLite's default VFS for as long as it lives. It knows which writes have been synced.
class FaultyDisk {
 public:
  explicit FaultyDisk(const Files& files = {});
  FaultyDisk(const FaultyDisk&) = delete;
  FaultyDisk& operator=(const FaultyDisk&) = delete;
  ~FaultyDisk();

  // Called before each operation, which fails with any code but SQLITE_OK. A failed write leaves half its sectors.
  std::function<int(Operation)> before = [](Operation /*operation*/) { return SQLITE_OK; };

  std::filesystem::path journal() const { return folder_.path() / "journal.db"; }
  // What a process would read now. Reading drops this one's POSIX locks.
  Files files() const;
  // What was synced, and each other sector, truncation and removal with the chance `kept`.
  Files after_power_loss(double kept = 0, std::uint32_t seed = 0) const;

 private:
  struct Unsynced {
    std::size_t offset = 0;
    std::optional<std::string> bytes;  // nothing for a truncation
  };
  struct Stored {
    std::string synced;
    std::vector<Unsynced> unsynced;
    bool removed = false;  // which lasts only once the folder is synced
  };
  struct Handle;

  static void apply(const Unsynced& change, std::string& file);
  static void sync(Stored& file);
  void sync_folder();
  Stored* stored_as(const char* path);
  static int open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* granted);
  static int remove(sqlite3_vfs* vfs, const char* path, int syncs_folder);

  TempDir folder_;
  sqlite3_vfs* real_ = sqlite3_vfs_find("unix");
  sqlite3_vfs vfs_ = *real_;
  std::map<std::string, Stored> stored_;
};

}  // namespace relight::store::disk
