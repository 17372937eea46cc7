#include "pretuned/estimator.hpp"

#include <algorithm>
#include <cmath>
#include <warptune/error.hpp>

namespace warptune {
namespace {

constexpr std::size_t neighbour_count = 16;
/// A contender is within this factor of a shape's best time.
constexpr double contending_ratio = 1.3;

// Squared distances, in octaves.
/// Even the same shape is this far, so that its noise is averaged with its neighbours'.
constexpr double least_distance = 0.2;
/// Another specialised value is other code.
constexpr double distance_of_other_code = 4;
/// A model's error follows how the GPU is filled more than it does the shape.
constexpr double weight_of_filling = 4;
constexpr double farthest_near_key = 3 * 3;

double octave_of(const Value& number) { return std::log2(1 + std::fabs(number.as<double>())); }

double squared(double value) { return value * value; }

double squared_distance(std::span<const double> one, std::span<const double> other) {
  double sum = 0;
  for (std::size_t index = 0; index < one.size(); ++index) sum += squared(one[index] - other[index]);
  return sum;
}

/// A grid callback knows only the call's own shape.
Call without_grid(const Call& call) {
  return {.stream = call.stream, .arguments = call.arguments, .hints = call.hints};
}

Filling try_filling(const Tiling& tiling, const Frame& frame) {
  try {
    return tiling.unconstrained(frame);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Estimator::Estimator(PretunedTimes times, int sm_count, const Recipe::Context& context, const Call& call)
    : times_(std::move(times)), context_(context) {
  const Options& options = context.definition->options;
  Scope scope = context.scope(call);
  for (const auto& item : times_.rows.front().shape)
    shape_.emplace_back(names_.emplace_back(item.first), scope);
  scope.tuned = names_;
  work_ = bind_all(std::array{options.flops, options.bytes}, scope);
  const std::vector<BoundExpression> key = bind_all(options.key, scope);
  for (const PretunedTimes::Row& timed : times_.rows) {
    std::vector<Scalar> shape;
    for (const auto& item : timed.shape) shape.push_back(Scalar::of(item.second));
    Row& row = rows_.emplace_back(row_at(std::move(shape), call));
    row.cells.resize(times_.configs.size());
    for (const BoundExpression& part : key)
      row.key_octaves.push_back(octave_of(part.evaluate({.call = &call, .tuned = row.shape}).to_value()));
    for (const auto& item : options.specialize)
      row.key_octaves.push_back(octave_of(timed.specialised[item.first]));
  }

  DeviceInfo device = *context.device;
  device.sm_count = sm_count;
  const Config values = device_values(device);
  Recipe::Context measured = context;
  measured.device = &device;
  measured.device_values = &values;
  fit(measured, without_grid(call));
  separate_common_errors();
}

Estimator::Row Estimator::row_at(std::vector<Scalar> shape, const Call& call) const {
  const auto amount = [&](const BoundExpression& work) {
    return std::max(work.evaluate({.call = &call, .tuned = shape}).to_value().as<double>(), 0.0);
  };
  Row row{.sizes = CostModel::sizes_of(shape, amount(work_[0]), amount(work_[1]))};
  for (const Scalar& number : shape) row.octaves.push_back(octave_of(number.to_value()));
  row.shape = std::move(shape);
  return row;
}

void Estimator::fit(const Recipe::Context& measured, const Call& call) {
  for (std::size_t config = 0; config < times_.configs.size(); ++config) {
    std::unordered_map<Config, Tiling, ConfigHash> tilings;
    std::vector<CostModel::Sample> samples;
    std::vector<Cell*> cells;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const PretunedTimes::Row& timed = times_.rows[index];
      if (timed.times_us[config] == 0) continue;
      auto tiling = tilings.find(timed.specialised);
      if (tiling == tilings.end()) {
        const Config whole = Config(times_.configs[config]).update(timed.specialised);
        tiling = tilings.try_emplace(timed.specialised, measured, whole, call, names_).first;
      }
      const Filling filling = try_filling(tiling->second, {.call = &call, .tuned = rows_[index].shape});
      if (filling.rounds == 0) continue;
      samples.push_back({.sizes = rows_[index].sizes, .filling = filling, .time_us = timed.times_us[config]});
      cells.push_back(&rows_[index].cells[config]);
    }
    const CostModel& model = models_.emplace_back(samples);
    for (std::size_t index = 0; index < samples.size(); ++index) {
      const auto& [sizes, filling, time_us] = samples[index];
      *cells[index] = {.is_timed = true,
                       .rounds = std::log2(filling.rounds),
                       .blocks = std::log2(filling.blocks),
                       .error = std::log2(time_us / model.time_us(sizes, filling))};
    }
  }
}

// A shape may have been timed at another clock rate. That changes no winner, but would if it were weighed
// differently for each configuration.
void Estimator::separate_common_errors() {
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    const PretunedTimes::Row& timed = times_.rows[index];
    const double best = timed.times_us[timed.fastest()];
    Row& row = rows_[index];
    std::vector<double> errors;
    for (std::size_t config = 0; config < row.cells.size(); ++config) {
      Cell& cell = row.cells[config];
      cell.contends = cell.is_timed && timed.times_us[config] <= contending_ratio * best;
      if (cell.contends) errors.push_back(cell.error);
    }
    if (errors.empty()) continue;
    const auto middle = errors.begin() + (std::ssize(errors) / 2);
    std::ranges::nth_element(errors, middle);
    row.common_error = *middle;
    for (Cell& cell : row.cells) cell.error -= row.common_error;
  }
}

std::vector<Estimator::Neighbour> Estimator::neighbours(const Row& own, const Config& specialised) const {
  std::vector<double> values;
  values.reserve(specialised.size());
  for (const auto& item : context_.definition->options.specialize)
    values.push_back(octave_of(specialised[item.first]));
  std::vector<Neighbour> all;
  all.reserve(rows_.size());
  double least_difference = HUGE_VAL;
  for (const Row& row : rows_) {
    const std::span<const double> others = std::span(row.key_octaves).last(values.size());
    double difference = 0;
    for (std::size_t index = 0; index < values.size(); ++index)
      difference += values[index] != others[index] ? distance_of_other_code : 0;
    least_difference = std::min(least_difference, difference);
    all.push_back({.distance = squared_distance(own.octaves, row.octaves) + difference, .row = &row});
  }
  const std::size_t count = std::min(neighbour_count, all.size());
  std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(count), {}, &Neighbour::distance);
  all.resize(count);
  // A value that no shape has, such as a bias, should not blur which are nearest.
  for (Neighbour& each : all) each.distance += least_distance - least_difference;
  return all;
}

std::vector<Estimator::Estimate> Estimator::rank(const Call& call, const Config& specialised, Among among) {
  const Call plain = without_grid(call);
  const auto& tilings = tilings_.find_or_add(specialised, [&] {
    std::vector<std::unique_ptr<Tiling>> made;
    made.reserve(times_.configs.size());
    for (const Config& config : times_.configs)
      made.push_back(std::make_unique<Tiling>(context_, Config(config).update(specialised), plain, names_));
    return made;
  });
  std::vector<Scalar> shape;
  shape.reserve(shape_.size());
  for (const BoundExpression& number : shape_) shape.push_back(number.evaluate({.call = &call}));
  const Row own = row_at(std::move(shape), call);
  const std::vector<Neighbour> nearest = neighbours(own, specialised);

  std::vector<Estimate> estimates;
  for (std::size_t config = 0; config < tilings.size(); ++config) {
    const auto contends = [&](const Neighbour& each) { return each.row->cells[config].contends; };
    if (models_[config].empty() || (among == Among::contenders && std::ranges::none_of(nearest, contends)))
      continue;
    const Filling filling = try_filling(*tilings[config], {.call = &plain, .tuned = own.shape});
    if (filling.rounds == 0) continue;
    const double rounds = std::log2(filling.rounds);
    const double blocks = std::log2(filling.blocks);
    double errors = 0;
    double weights = 0;
    for (const auto& [distance, row] : nearest) {
      const Cell& cell = row->cells[config];
      if (!cell.is_timed) continue;
      const double weight =
          1 / squared(distance +
                      (weight_of_filling * (squared(cell.rounds - rounds) + squared(cell.blocks - blocks))));
      errors += weight * cell.error;
      weights += weight;
    }
    const double error = nearest.front().row->common_error + (weights > 0 ? errors / weights : 0);
    estimates.push_back(
        {.config = config, .time_us = models_[config].time_us(own.sizes, filling) * std::exp2(error)});
  }
  std::ranges::stable_sort(estimates, {}, &Estimate::time_us);
  return estimates;
}

bool Estimator::is_near(const Config& key) const {
  const Options& options = context_.definition->options;
  std::vector<double> octaves;
  octaves.reserve(key.size());
  for (const Expression& part : options.key) octaves.push_back(octave_of(key[part.text()]));
  for (const auto& item : options.specialize) octaves.push_back(octave_of(key[item.first]));
  return std::ranges::any_of(
      rows_, [&](const Row& row) { return squared_distance(octaves, row.key_octaves) <= farthest_near_key; });
}

Config estimated_shape(const Recipe::Context& context, const Call& call) {
  const Options& options = context.definition->options;
  std::vector<Expression> expressions = options.key;
  expressions.insert(expressions.end(), {options.flops, options.bytes, context.implementation->rounds});
  for (const StageDefinition& stage : context.implementation->stages) {
    expressions.push_back(stage.when);
    expressions.insert(expressions.end(), stage.grid.begin(), stage.grid.end());
  }
  const Scope scope = context.scope(call);
  Config shape;
  for (const Expression& expression : expressions) {
    for (const std::string& name : expression.names()) {
      const std::optional<Place> place = find_place(scope.parameters, name);
      if (place ? place->part->kind == Parameter::Kind::scalar
                : std::ranges::count(scope.hints, name, &Hint::name) != 0 && !scope.constants->contains(name))
        shape.set(name, BoundExpression(name, scope).evaluate({.call = &call}).to_value());
    }
  }
  return shape;
}

}  // namespace warptune
