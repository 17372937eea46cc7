#pragma once

#include <string>

#include "table/entries.hpp"

namespace cli {

/// Aligned columns for people. With `candidates`, every configuration that was tried.
std::string text_listing(Entries entries, bool candidates);

/// RFC 4180, with a row for each entry or, with `candidates`, for each configuration that was tried.
std::string csv_listing(Entries entries, bool candidates);

}  // namespace cli
