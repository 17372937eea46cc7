#include <warptune/tile.cuh>

using namespace warptune::tile;

enum Mistake { none, no_wait, late_wait, no_commit, no_dot_wait, early_reuse };

/// a * transpose(a), in four steps through two stages.
__global__ void gram(const __half* a, float* c) {
  __shared__ SharedTile<__half, 16, 16> stages[2];
  const auto fetch = [&](int step) {
    if (step < 4) copy_async(stages[step % 2], View(a, 16, 64).from(0, 16 * step));
    if (MISTAKE != no_commit) commit_copies();
  };
  Accumulator<16, 16> sums{};
  fetch(0);
  fetch(1);
  for (int step = 0; step < 4; ++step) {
    if (MISTAKE != no_wait) wait_for_copies<MISTAKE == late_wait ? 2 : 1>();
    dot_async(sums, stages[step % 2], transpose(stages[step % 2]));
    if (MISTAKE != early_reuse && (MISTAKE != no_dot_wait || step < 3)) wait_for_dots(sums);
    sync();
    fetch(step + 2);
    sync();
    if (MISTAKE == early_reuse) wait_for_dots(sums);
  }
  store(View(c, 16, 16), sums);
}
