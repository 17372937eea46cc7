#include "progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <string>
#include <warptune/library.hpp>

#include "printing.hpp"

namespace cli {

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {
  warptune::set_warning_handler([this](std::string_view message) {
    clear();
    print(stderr, "warptune: " + std::string(message) + "\n");
  });
}

ProgressBar::~ProgressBar() {
  warptune::set_warning_handler({});
  clear();
}

void ProgressBar::show(const warptune::Progress& progress) const {
  if (!is_terminal_ || progress.total == 0) return;
  constexpr std::size_t width = 30;
  const std::size_t filled = width * progress.done / progress.total;
  std::string line = std::string(progress.kernel) + " [" + std::string(filled, '#') +
                     std::string(width - filled, '-') + "] " + std::to_string(progress.done) + "/" +
                     std::to_string(progress.total);
  if (progress.best_us > 0) line += ", best " + time_text(progress.best_us);
  // A line that wraps could not be erased.
  if (winsize window{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
    line = line.substr(0, window.ws_col - 1);
  print(stderr, "\r" + line + "\033[K");
}

void ProgressBar::clear() const {
  if (is_terminal_) print(stderr, "\r\033[K");
}

}  // namespace cli
