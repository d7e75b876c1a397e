#include "adapters/cli/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>

#include "adapters/base/text.hpp"
#include "relight/journal.hpp"

namespace relight::cli {
namespace {

// Some messages carry another program's log, whose lines are kept apart.
void print_lines(std::string_view first_prefix, std::string_view text) {
  for (std::string_view prefix = first_prefix; !text.empty(); prefix = "  ") {
    const std::string_view line = text.substr(0, text.find('\n'));
    print_error(fmt::format("{}{}\n", prefix, harmless(trim(line))));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
}

// Relight's own messages use these phrases on purpose, but a job must not speak to the scheduler in them.
std::string harmless_quote(std::string_view text) {
  static constexpr auto phrases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"pod name:", "pod name"},  // Airflow, like the next three
      {"submission ID spark:", "submission ID spark/"},
      {"spark-app-selector ->", "spark-app-selector ="},
      {"Exception in thread", "Exception on thread"},
      {"code=409", "code 409"},       // the Kubeflow operator
      {"{setValue(", "{setValue ("},  // DolphinScheduler
  });
  std::string shown = harmless(text);
  for (const auto& [phrase, instead] : phrases) {
    for (std::size_t at = shown.find(phrase); at != shown.npos; at = shown.find(phrase, at))
      shown.replace(at, phrase.size(), instead);
  }
  return shown;
}

// Kyuubi never takes a line that begins with "Caused by: " for the start of an error.
void print_exception(std::string_view indent, std::string_view text) {
  constexpr std::string_view opening = "Caused by: ";
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    print_error(fmt::format("{}{}{}\n", indent, line.starts_with(opening) ? "" : opening, harmless_quote(line)));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
}

// Its reader has had enough, as `head` soon has.
struct ClosedPipe : std::exception {};

[[noreturn]] void fail_to_print() {
  if (errno == EPIPE) throw ClosedPipe();
  throw Failure({Error::Kind::failed, "cannot write to standard output"});
}

std::size_t width_of(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

int print_failure(const Failure& failure, bool as_spark_submit) {
  print_lines("relight: ", failure.what());
  if (!as_spark_submit) print_exception("  ", failure.exception);
  print_lines("  ", trim(app::full_advice(failure)));
  // Kyuubi shows its user only a line with "Exception:" and without "at ", and the causes under it.
  if (as_spark_submit) {
    print_error(fmt::format("RelightException: spark-submit failed\nCaused by: {}\n", harmless(failure.what())));
    print_exception("", failure.exception);
  }
  return static_cast<int>(failure.kind);
}

int exit_status_of(bool as_spark_submit, const std::function<void()>& command) {
  try {
    command();
    flush_out();
    return 0;
  } catch (const ClosedPipe&) {
    return 128 + SIGPIPE;  // what a shell reports of any other program
  } catch (const Failure& failure) {
    return print_failure(failure, as_spark_submit);
  } catch (const BadInput& error) {
    return print_failure(Failure({Error::Kind::bad_input, error.what()}), as_spark_submit);
  } catch (const JournalError& error) {  // from opening or auditing it: a failed commit is the engine's to report
    return print_failure(Failure({Error::Kind::bad_input, error.what()}), as_spark_submit);
  } catch (const std::exception& error) {  // as good as a crash
    return print_failure(Failure({Error::Kind::unsettled, error.what()}), as_spark_submit);
  }
}

std::string printable_json(const Json& value, int indent) {
  std::string text = to_text(value, indent);
  const auto is_c1_control = [](char first, char second) { return first == '\xc2' && (second & 0xe0) == 0x80; };
  const bool has_controls =
      text.find('\x7f') != text.npos || std::adjacent_find(text.begin(), text.end(), is_c1_control) != text.end();
  return has_controls ? value.dump(indent, ' ', true, Json::error_handler_t::replace) : text;
}

std::string words_of(const Json& list) {
  std::vector<std::string> words;
  for (const auto& item : list.items())
    words.push_back(list.is_object() ? item.key() + "=" + text_field(item.value(), {}) : to_text(item.value()));
  return fmt::to_string(fmt::join(words, " "));
}

std::string actor_of(const Json& record) {
  const std::string& actor = text_field(record, {"actor"});
  return !actor.empty() && text_field(record, {"actor_status"}) == "unverified" ? actor + " (unverified)" : actor;
}

void print_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void print_json(const Json& value) { print_out(printable_json(value, 2) + "\n"); }

void flush_out() {
  if (std::fflush(stdout) != 0) fail_to_print();
}

void print_out(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail_to_print();
}

std::vector<std::size_t> print_table(const Table& rows, std::string_view indent, std::vector<std::size_t> widths) {
  constexpr std::size_t widest_column = 600;  // past any id; one longer cell must not widen every line
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], std::min(width_of(printable(row[column])), widest_column));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      line.append(cell).append(widths[column] - std::min(widths[column], width_of(cell)) + 2, ' ');
    }
    print_out(fmt::format("{}{}\n", indent, line.substr(0, line.find_last_not_of(' ') + 1)));
  }
  return widths;
}

}  // namespace relight::cli
