#pragma once

#include <vector>

#include "relight/history.hpp"
#include "store/database.hpp"

namespace relight::store {

// One pass over the rows. The percentiles are exact, which takes 16 bytes for each.
std::vector<Tally> tally(Database& database, const HistoryFilter& filter, Grouping grouping);

}  // namespace relight::store
