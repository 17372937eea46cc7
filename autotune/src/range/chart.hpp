#pragma once

#include <optional>
#include <vector>

#include "range/cells.hpp"
#include "range/speed_model.hpp"

namespace warptune {

/// What is known and what is expected of the shapes of one kind. It follows from their sites and probes
/// alone, so a tuning resumes by reading the probes back.
class Chart {
 public:
  /// A configuration's prospects at a site. A measured one has no deviation.
  struct Prospect : SpeedModel::Estimate {
    std::size_t config = 0;
    double rounds = 0;
  };
  struct Place {
    Box cell;
    Spot spot;
    /// Null unless the spot was measured.
    const PlacedProbe* probe = nullptr;
    /// The likeliest winner first. Empty if no known configuration can serve it.
    std::vector<Prospect> prospects{};
  };

  Chart(Survey& survey, Kind kind) : survey_(&survey), kind_(std::move(kind)) {}

  [[nodiscard]] const Kind& kind() const { return kind_; }
  /// In the order of their spots.
  [[nodiscard]] const std::vector<PlacedProbe>& probes() const { return probes_; }
  /// All that the probes name.
  [[nodiscard]] const std::vector<Config>& configs() const { return configs_; }
  /// Those that gave wrong results or crashed at some shape. They win nowhere, if any other can.
  [[nodiscard]] std::vector<Rejection> faults() const;
  /// Those that were near the winner at some shape.
  [[nodiscard]] std::vector<Config> contenders() const;

  /// Replaces one at the same spot.
  void add(PlacedProbe probe);
  void set_sites(std::vector<Site> sites);
  /// Along the first axis, and then the second. Valid until the chart changes.
  const std::vector<Place>& places();
  /// For any spot of this kind, after `places`.
  [[nodiscard]] std::vector<Prospect> predict(const Spot& spot);

 private:
  const std::vector<Filling>& fillings_at(const Spot& spot);
  void add_places(const Site& site);
  [[nodiscard]] std::vector<Prospect> measured_at(const PlacedProbe& probe) const;
  [[nodiscard]] std::size_t index_of(const Config& config) const;

  Survey* survey_;
  Kind kind_;
  std::vector<Site> sites_;
  std::vector<PlacedProbe> probes_;
  std::vector<Config> configs_;
  std::vector<bool> is_faulty_;
  /// For each spot that was asked about, by configuration.
  std::map<Spot, std::vector<Filling>> fillings_;
  /// Empty while the places are out of date.
  std::optional<SpeedModel> model_;
  std::vector<Place> places_;
};

}  // namespace warptune
