#include "tests/unit/store/faulty_disk.hpp"

#include <algorithm>
#include <fstream>
#include <random>
#include <utility>

namespace relight::store::disk {

constexpr int sector_bytes = 512;

// SQLite allocates this and, right after it, the real VFS's file.
struct FaultyDisk::Handle {
  sqlite3_file base;
  FaultyDisk* disk;
  Stored* stored;
  bool owes_folder_sync;  // the real VFS syncs the folder with the first sync of a log or a rollback journal

  static Handle& of(sqlite3_file* file) { return *reinterpret_cast<Handle*>(file); }
  sqlite3_file* real() { return reinterpret_cast<sqlite3_file*>(this + 1); }

  template <auto method, class... Arguments>
  static auto pass(sqlite3_file* file, Arguments... arguments) {
    sqlite3_file* real = of(file).real();
    return (real->pMethods->*method)(real, arguments...);
  }

  template <Operation operation, auto method, class... Arguments>
  static int pass_or_fail(sqlite3_file* file, Arguments... arguments) {
    const int fault = of(file).disk->before(operation);
    return fault != SQLITE_OK ? fault : pass<method>(file, arguments...);
  }

  static int write(sqlite3_file* file, const void* bytes, int length, sqlite3_int64 offset) {
    const int fault = of(file).disk->before(Operation::write);
    if (fault != SQLITE_OK) length = static_cast<int>((offset + length / 2) / sector_bytes * sector_bytes - offset);
    if (length <= 0) return fault;
    of(file).stored->unsynced.push_back(
        {static_cast<std::size_t>(offset), std::string(static_cast<const char*>(bytes), length)});
    const int result = pass<&sqlite3_io_methods::xWrite>(file, bytes, length, offset);
    return fault != SQLITE_OK ? fault : result;
  }

  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    const int result = pass_or_fail<Operation::truncate, &sqlite3_io_methods::xTruncate>(file, size);
    if (result == SQLITE_OK) of(file).stored->unsynced.push_back({static_cast<std::size_t>(size)});
    return result;
  }

  static int sync(sqlite3_file* file, int /*flags*/) {
    Handle& handle = of(file);
    if (const int fault = handle.disk->before(Operation::sync); fault != SQLITE_OK) return fault;
    FaultyDisk::sync(*handle.stored);
    if (std::exchange(handle.owes_folder_sync, false)) handle.disk->sync_folder();
    return SQLITE_OK;
  }

  static const sqlite3_io_methods* methods() {
    using Io = sqlite3_io_methods;
    static const Io table{.iVersion = 2,
                          .xClose = pass<&Io::xClose>,
                          .xRead = pass_or_fail<Operation::read, &Io::xRead>,
                          .xWrite = write,
                          .xTruncate = truncate,
                          .xSync = sync,
                          .xFileSize = pass_or_fail<Operation::size, &Io::xFileSize>,
                          .xLock = pass<&Io::xLock>,
                          .xUnlock = pass<&Io::xUnlock>,
                          .xCheckReservedLock = pass<&Io::xCheckReservedLock>,
                          .xFileControl = pass<&Io::xFileControl>,
                          .xSectorSize = pass<&Io::xSectorSize>,
                          .xDeviceCharacteristics = pass<&Io::xDeviceCharacteristics>,
                          .xShmMap = pass_or_fail<Operation::map, &Io::xShmMap>,
                          .xShmLock = pass<&Io::xShmLock>,
                          .xShmBarrier = pass<&Io::xShmBarrier>,
                          .xShmUnmap = pass<&Io::xShmUnmap>};
    return &table;
  }
};

FaultyDisk::FaultyDisk(const Files& files) {
  for (const auto& [name, bytes] : files) {
    folder_.write(name, bytes);
    stored_[name].synced = bytes;
  }
  vfs_.szOsFile = static_cast<int>(sizeof(Handle)) + real_->szOsFile;
  vfs_.zName = "faulty";
  vfs_.pAppData = this;
  vfs_.xOpen = open;
  vfs_.xDelete = remove;
  sqlite3_vfs_register(&vfs_, 1);
}

FaultyDisk::~FaultyDisk() { sqlite3_vfs_unregister(&vfs_); }

Files FaultyDisk::files() const {
  Files files;
  for (const char* name : {"journal.db", "journal.db-wal", "journal.db-journal"}) {
    const std::filesystem::path path = folder_.path() / name;
    if (!std::filesystem::exists(path) || (std::filesystem::is_empty(path) && path != journal())) continue;
    std::string& bytes = files[name] = std::string(std::filesystem::file_size(path), '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  }
  return files;
}

Files FaultyDisk::after_power_loss(double kept, std::uint32_t seed) const {
  std::mt19937 random(seed);
  std::bernoulli_distribution survives(kept);
  Files files;
  for (const auto& [name, stored] : stored_) {
    std::string& file = files[name] = stored.synced;
    for (const Unsynced& change : stored.unsynced) {
      if (!change.bytes && survives(random)) apply(change, file);
      for (std::size_t done = 0; change.bytes && done < change.bytes->size();) {
        const std::size_t length = sector_bytes - (change.offset + done) % sector_bytes;
        if (survives(random)) apply({change.offset + done, change.bytes->substr(done, length)}, file);
        done += length;
      }
    }
    if (file.empty()) files.erase(name);
  }
  return files;
}

void FaultyDisk::apply(const Unsynced& change, std::string& file) {
  if (!change.bytes) return file.resize(change.offset);
  file.resize(std::max(file.size(), change.offset + change.bytes->size()));
  file.replace(change.offset, change.bytes->size(), *change.bytes);
}

void FaultyDisk::sync(Stored& file) {
  for (const Unsynced& change : std::exchange(file.unsynced, {})) apply(change, file.synced);
  file.removed = false;
}

void FaultyDisk::sync_folder() {
  for (auto& entry : stored_) {
    if (entry.second.removed) sync(entry.second);
  }
}

FaultyDisk::Stored* FaultyDisk::stored_as(const char* path) {
  const std::filesystem::path file = path ? path : "";
  return file.filename().string().starts_with("journal.db") ? &stored_[file.filename()] : nullptr;
}

int FaultyDisk::open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* granted) {
  FaultyDisk& disk = *static_cast<FaultyDisk*>(vfs->pAppData);
  Stored* stored = disk.stored_as(path);
  if (!stored) return disk.real_->xOpen(disk.real_, path, file, flags, granted);
  Handle& handle = Handle::of(file) = {{nullptr}, &disk, stored, (flags & SQLITE_OPEN_MAIN_DB) == 0};
  int result = disk.before(Operation::open);
  if (result == SQLITE_OK) result = disk.real_->xOpen(disk.real_, path, handle.real(), flags, granted);
  if (result == SQLITE_OK) handle.base.pMethods = Handle::methods();
  return result;
}

int FaultyDisk::remove(sqlite3_vfs* vfs, const char* path, int syncs_folder) {
  FaultyDisk& disk = *static_cast<FaultyDisk*>(vfs->pAppData);
  if (const int fault = disk.before(Operation::remove); fault != SQLITE_OK) return fault;
  if (Stored* stored = disk.stored_as(path)) {
    stored->unsynced.push_back({0});
    stored->removed = true;
  }
  if (syncs_folder) disk.sync_folder();
  return disk.real_->xDelete(disk.real_, path, 0);
}

}  // namespace relight::store::disk
