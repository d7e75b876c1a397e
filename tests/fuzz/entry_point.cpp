#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>

#include "adapters/base/text.hpp"
#include "tests/fuzz/targets.hpp"

namespace relight::fuzz {
namespace {

// With no target named, it lists them.
const Target& chosen_target() {
  const char* variable = std::getenv("RELIGHT_FUZZ_TARGET");
  const std::string name = variable ? variable : "";
  for (const Target& target : targets()) {
    if (target.name == name) return target;
  }
  for (const Target& target : targets()) fmt::print("{}\n", target.name);
  std::fflush(stdout);
  std::_Exit(name.empty() ? 0 : 2);
}

// A byte from 0x80 to 0xbf stands for a word of the vocabulary, unless it is needed to finish a UTF-8 character.
std::string spelled_out(const Target& target, const std::uint8_t* bytes, std::size_t size) {
  std::string text;
  int owed = 0;
  for (const std::uint8_t* byte = bytes; byte != bytes + size; ++byte) {
    const bool is_word = (*byte & 0xc0) == 0x80 && owed <= 0;
    text += is_word ? target.vocabulary[*byte % target.vocabulary.size()] : std::string(1, static_cast<char>(*byte));
    owed = *byte >= 0xf0 ? 3 : *byte >= 0xe0 ? 2 : *byte >= 0xc0 ? 1 : owed - 1;
  }
  return text;
}

}  // namespace
}  // namespace relight::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const relight::fuzz::Target& target = relight::fuzz::chosen_target();
  const std::string text = relight::fuzz::spelled_out(target, bytes, size);
  try {
    target.check(text);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}, given: {}\n", error.what(), relight::printable(text));
    std::abort();
  }
  return 0;
}
