#pragma once

#include <string>
#include <warptune/table.hpp>

#include "call/extents.hpp"
#include "call/key_reader.hpp"
#include "call/loaded_variant.hpp"

namespace warptune {

/// Records one implementation's calls for WARPTUNE_CAPTURE. Borrows all that it is given.
class CaptureSite {
 public:
  CaptureSite(SharedVariables& variables, const Recipe::Context& context, const Extents& extents,
              const KeyReader& keys, Variants& variants);

  /// Before the launch. Only counts, unless the key is new. Throws only what the launch would.
  /// `winner` is the key's, or null.
  void record(const Call& call, const Key& key, const LoadedVariant& loaded, const TableEntry* winner) const;
  /// For a key whose winner is found, or changes, after its first call.
  void record_winner(const Key& key, const TableEntry& winner) const;

 private:
  SharedVariables* variables_;
  const Recipe::Context* context_;
  const Extents* extents_;
  const KeyReader* keys_;
  Variants* variants_;
  /// Tells it from every other site of the process, past ones too.
  std::uint64_t serial_;
};

/// While one lives, its thread's calls are not recorded: what tuning launches is not the program's.
class CapturePause {
 public:
  CapturePause();
  CapturePause(const CapturePause&) = delete;
  CapturePause& operator=(const CapturePause&) = delete;
  ~CapturePause();
};

}  // namespace warptune
