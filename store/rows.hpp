#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "relight/journal.hpp"
#include "store/database.hpp"

// Between a Submission and its row of the table `starts`. Plans and liveness are left to the caller.
namespace relight::store {

// needs_owner() in SQL, in the very words of its index.
inline constexpr const char* unsettled_rows =
    "INDEXED BY starts_unsettled "
    "WHERE (state = 'rolling_back' OR (state IN ('accepted', 'created', 'provisioned') AND origin != 'foreign'))";

enum class Columns { changing, all };

std::vector<Submission> select_starts(Database& database, const Query& query);

// Returns the new row's number.
std::int64_t insert_start(Database& database, const Submission& submission);
// False if the row is not at the revision before the submission's.
bool update_start(Database& database, const Submission& submission, Columns columns);

State state_named(std::string_view name);

}  // namespace relight::store
