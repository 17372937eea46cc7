#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <vector>

namespace warptune {

/// A graph with capacities, to be cut between its source and its sink where that costs least.
class FlowGraph {
 public:
  static constexpr std::size_t source = 0;
  static constexpr std::size_t sink = 1;
  static constexpr int unbounded = std::numeric_limits<int>::max() / 2;

  std::size_t add_node() {
    edges_of_.emplace_back();
    return edges_of_.size() - 1;
  }

  void add_edge(std::size_t from, std::size_t to, int capacity) {
    edges_of_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    edges_of_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  /// For each node, whether it is on the source's side of the minimum cut that is nearest to the source.
  std::vector<bool> cut() {
    // Dinic's algorithm.
    while (measure_levels()) {
      next_edge_.assign(edges_of_.size(), 0);
      while (push(source, unbounded) != 0) {
      }
    }
    std::vector<bool> side;
    side.reserve(level_.size());
    for (const int level : level_) side.push_back(level >= 0);
    return side;
  }

 private:
  /// An edge and its reverse have numbers that differ in the last bit.
  struct Edge {
    std::size_t to;
    int room;
  };

  bool measure_levels() {
    level_.assign(edges_of_.size(), -1);
    level_[source] = 0;
    std::vector<std::size_t> queue{source};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const std::size_t node = queue[next];
      for (const std::size_t number : edges_of_[node]) {
        const Edge& edge = edges_[number];
        if (edge.room == 0 || level_[edge.to] >= 0) continue;
        level_[edge.to] = level_[node] + 1;
        queue.push_back(edge.to);
      }
    }
    return level_[sink] >= 0;
  }

  int push(std::size_t node, int most) {
    if (node == sink) return most;
    for (std::size_t& next = next_edge_[node]; next < edges_of_[node].size(); ++next) {
      const std::size_t number = edges_of_[node][next];
      Edge& edge = edges_[number];
      if (edge.room == 0 || level_[edge.to] != level_[node] + 1) continue;
      if (const int pushed = push(edge.to, std::min(most, edge.room)); pushed != 0) {
        edge.room -= pushed;
        edges_[number ^ 1U].room += pushed;
        return pushed;
      }
    }
    return 0;
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<std::size_t>> edges_of_{2};
  std::vector<int> level_;
  std::vector<std::size_t> next_edge_;
};

}  // namespace warptune
