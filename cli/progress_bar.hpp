#pragma once

#include <warptune/result.hpp>

namespace cli {

/// One line on standard error, if that is a terminal. Warnings are printed above it.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const warptune::Progress& progress) const;
  void clear() const;

 private:
  bool is_terminal_;
};

}  // namespace cli
