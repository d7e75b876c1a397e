#include "store/damage.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstring>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "relight/journal.hpp"

namespace relight::store {
namespace {

// The log's layout and checksum are those of https://sqlite.org/fileformat2.html#walformat.
constexpr std::size_t log_header_bytes = 32;
constexpr std::size_t frame_header_bytes = 24;
constexpr std::uint32_t log_magic = 0x377f0682;  // plus one if its checksums read big-endian words

using LogChecksum = std::array<std::uint32_t, 2>;

std::uint32_t word_at(const char* bytes, std::endian order = std::endian::big) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return order == std::endian::native ? word : __builtin_bswap32(word);
}

LogChecksum checksum_at(const char* bytes) { return {word_at(bytes), word_at(bytes + 4)}; }

LogChecksum extended(LogChecksum sum, std::string_view bytes, std::endian order) {
  auto [first, second] = sum;
  for (const char *at = bytes.data(), *end = at + bytes.size(); at != end; at += 8) {
    first += word_at(at, order) + second;
    second += word_at(at + 4, order) + first;
  }
  return {first, second};
}

// A power cut can tear only the last transaction, since each is synced before the next begins. So a bad frame is
// damage if a transaction begins after it. Returns the bad frame's offset, or zero for a bad header.
std::optional<std::size_t> find_log_damage(const std::filesystem::path& path) {
  std::ifstream log(path, std::ios::binary);
  const auto fill = [&](std::string& bytes) { return bool(log.read(bytes.data(), std::ssize(bytes))); };
  std::string header(log_header_bytes, '\0');
  if (!fill(header) || log.peek() == std::ifstream::traits_type::eof()) return std::nullopt;
  const std::endian order = word_at(header.data()) == log_magic ? std::endian::little : std::endian::big;
  const std::uint32_t page_bytes = word_at(&header[8]);
  LogChecksum previous = checksum_at(&header[24]);
  if ((word_at(header.data()) & ~1U) != log_magic || !std::has_single_bit(page_bytes) || page_bytes < 512 ||
      page_bytes > 65536 || extended({}, header.substr(0, 24), order) != previous) {
    return 0;
  }

  std::optional<std::size_t> first_bad;
  bool follows_commit = false;
  std::string frame(frame_header_bytes + page_bytes, '\0');
  for (std::size_t offset = header.size(); fill(frame); offset += frame.size()) {
    const std::string_view bytes = frame;
    const bool is_current = bytes.substr(8, 8) == header.substr(16, 8);  // and not left from before a checkpoint
    const bool is_sound =
        is_current && checksum_at(&frame[16]) == extended(extended(previous, bytes.substr(0, 8), order),
                                                          bytes.substr(frame_header_bytes), order);
    if (is_sound && follows_commit && first_bad) return first_bad;
    if (!is_sound && !first_bad) first_bad = offset;
    follows_commit = is_current && word_at(&frame[4]) != 0;
    previous = checksum_at(&frame[16]);
  }
  return std::nullopt;
}

[[noreturn]] void report_damage(std::string_view where) {
  throw JournalError(fmt::format(
      "it is damaged: {}. Nothing was changed; restore a backup, or move it and its -wal file away to start anew",
      where));
}

}  // namespace

void check_log(const std::filesystem::path& journal) {
  if (!std::filesystem::is_regular_file(journal)) return;
  const std::filesystem::path log = std::filesystem::canonical(journal).concat("-wal");
  std::error_code absent;
  if (std::filesystem::file_size(log, absent) == 0 || absent) return;
  if (std::filesystem::is_empty(journal)) report_damage("it is empty, though its log is not");
  // A live writer can overtake one reading, but has then finished the frame that looked bad.
  const auto offset = find_log_damage(log);
  if (offset && find_log_damage(log) == offset)
    report_damage(fmt::format("its log is unreadable from byte {}", *offset));
}

void check_pages(SQLite::Database& database) {
  const std::string verdict = database.execAndGet("PRAGMA quick_check(1)").getString();
  if (verdict != "ok") report_damage(verdict.substr(verdict.rfind('\n') + 1));
}

}  // namespace relight::store
