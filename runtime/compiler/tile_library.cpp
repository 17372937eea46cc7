#include "tile_library.hpp"

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Module.h>

#include <algorithm>

namespace warptune {
namespace {

/// Keeps the largest of the numbers that follow `marker` in the text.
void keep_largest(llvm::StringRef text, llvm::StringRef marker, int& largest) {
  for (std::size_t at = 0; (at = text.find(marker)) != llvm::StringRef::npos;) {
    text = text.drop_front(at + marker.size());
    if (int number = 0; !text.consumeInteger(10, number)) largest = std::max(largest, number);
  }
}

}  // namespace

void read_tile_needs(const llvm::Module& module, Binary& binary) {
  for (const llvm::Function& function : module) {
    keep_largest(function.getName(), "warptune4tile6detail18takes_shared_bytesILj",
                 binary.dynamic_shared_bytes);
    binary.defers_writes |= llvm::is_contained(
        {"warptune_cpu_defer", "warptune_cpu_commit", "warptune_cpu_land"}, function.getName());
  }
}

void read_tile_needs(Binary& binary) {
  // The PTX has the source's other kernels too. A function that was not inlined counts for all.
  llvm::SmallVector<llvm::StringRef> lines;
  llvm::StringRef(binary.ptx).split(lines, '\n');
  bool is_another_kernel = false;
  for (const llvm::StringRef line : lines) {
    if (line.contains(".entry ") || line.contains(".func "))
      is_another_kernel = line.contains(".entry ") && !line.contains(".entry " + binary.symbol + "(");
    if (!is_another_kernel) keep_largest(line, "// takes_shared_bytes<", binary.dynamic_shared_bytes);
  }
}

std::string lead_with_users_line(const std::string& diagnostics, const std::string& library_folder) {
  llvm::SmallVector<llvm::StringRef> lines;
  llvm::StringRef(diagnostics).split(lines, '\n');
  const auto is_error = [](llvm::StringRef line) { return line.contains(": error: "); };
  const auto* const error = std::ranges::find_if(lines, is_error);
  if (error == lines.end() || !error->starts_with(library_folder)) return diagnostics;
  llvm::StringRef problem = error->split(": error: ").second;
  // A failed assertion quotes its condition, in the library's terms, before its own words.
  if (problem.starts_with("static assertion failed due to") && problem.contains("': "))
    problem = problem.split("': ").second;
  for (const auto* line = error + 1; line != lines.end() && !is_error(*line); ++line) {
    const auto [place, note] = line->split(": note: ");
    if (note.ends_with("requested here") && !place.starts_with(library_folder))
      return (place + ": error: " + problem + "\n" + diagnostics).str();
  }
  return diagnostics;
}

}  // namespace warptune
