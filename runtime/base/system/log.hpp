#pragma once

#include <string>
#include <string_view>

namespace warptune {

void warn(std::string_view message);
/// Warns the first time that `topic` comes up.
void warn_once(const std::string& topic, std::string_view message);

/// Whether WARPTUNE_LOG is set. Ask first, to save formatting the message.
bool log_enabled();
void log(std::string_view message);

}  // namespace warptune
