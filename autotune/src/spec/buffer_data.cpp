#include "spec/buffer_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <warptune/error.hpp>

#include "device/packing.hpp"
#include "spec/complex_text.hpp"

namespace warptune {
namespace {

/// Drawing each of a large buffer's values would take seconds. A prime period lines up with no tile or row.
constexpr std::size_t random_period = 1'048'573;

class BufferMaker {
 public:
  BufferMaker(const ArgumentSpec& spec, const Parameter& pointer, const std::string& path, const Scope& scope)
      : spec_(spec), pointer_(pointer), path_(path), scope_(scope) {}

  HostArray make() {
    if (!spec_.file.empty()) return from_file();
    if (spec_.size.empty()) refuse("needs a size, as in { size = \"M * N\" }, or a file");
    array_.bytes.resize(measure().second);
    if (!spec_.value.empty()) {
      fill_by_index();
    } else if (!spec_.range.empty()) {
      const auto bound = [this](const Expression& each) {
        return BoundExpression(each, scope_).evaluate({}).to_value().as<double>();
      };
      fill_randomly(bound(spec_.range[0]), bound(spec_.range[1]));
    } else if (is_floating(array_.type)) {
      fill_randomly(-1, 1);
    } else if (!array_.bytes.empty()) {
      refuse(
          "is not a buffer of floats, and random values could be bad indices; give it fill, range, value or "
          "file");
    }
    return std::move(array_);
  }

  std::pair<dtype, std::size_t> measure() {
    array_.type = element_type().value_or(dtype::u8);
    return {array_.type, find_shape() * size_of(array_.type)};
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw ArgumentError(
        fmt::format("{}: {} {}", spec_.origin.empty() ? scope_.kernel : spec_.origin, path_, problem));
  }

  [[nodiscard]] std::optional<dtype> element_type() const {
    if (spec_.type.empty())
      return pointer_.scalar != dtype::opaque ? std::optional(pointer_.scalar) : std::nullopt;
    const Value* define = scope_.constants->find(spec_.type);
    const std::optional<dtype> type = parse_dtype(define != nullptr ? define->text() : spec_.type);
    if (!type) refuse("has the unknown type '" + spec_.type + "'; give one such as f32 or bf16");
    return type;
  }

  /// Returns the number of scalars. A size counts what the pointer points to, which may hold several.
  std::size_t find_shape() {
    array_.shape.clear();
    for (const Expression& axis : spec_.size)
      array_.shape.push_back(BoundExpression(axis, scope_).integer({}));
    const std::size_t lanes = pointer_.target_size / size_of(array_.type);
    if (lanes > 1) array_.shape.push_back(static_cast<std::int64_t>(lanes));
    constexpr std::int64_t most_elements = std::int64_t{1} << 40;
    std::int64_t count = 1;
    for (const std::int64_t extent : array_.shape) {
      if (extent < 0) refuse(fmt::format("cannot have a size of {}", extent));
      if (__builtin_mul_overflow(count, extent, &count) || count > most_elements) refuse("is too large");
    }
    return static_cast<std::size_t>(count);
  }

  HostArray from_file() {
    HostArray loaded = load_npy(spec_.file);
    array_.type = element_type().value_or(loaded.type);
    if (const std::size_t count = spec_.size.empty() ? loaded.size() : find_shape(); count != loaded.size()) {
      refuse(fmt::format("has {} values for this shape, but {} holds {}", count, spec_.file.string(),
                         loaded.size()));
    }
    try {
      return loaded.converted(array_.type);
    } catch (const ArgumentError& error) {
      refuse(fmt::format("cannot be read from {}: {}", spec_.file.string(), error.what()));
    }
  }

  /// Repeats the first `count` values to the end.
  void repeat(std::size_t count) {
    std::vector<std::byte>& bytes = array_.bytes;
    for (std::size_t done = count * size_of(array_.type); done < bytes.size(); done *= 2) {
      std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
    }
  }

  void store(std::size_t index, const Argument& value) {
    const Parameter element{
        .kind = Parameter::Kind::scalar, .size = size_of(array_.type), .scalar = array_.type};
    try {
      pack_argument(element, value, &array_.bytes[index * element.size], {});
    } catch (const ArgumentError&) {
      refuse(fmt::format("holds {} values, so it cannot hold {}", cuda_name(array_.type),
                         load_number(value.type, &value.bits)));
    }
  }

  /// False if it is no complex number.
  bool fill_with_complex(const Value& value) {
    const std::optional<std::complex<double>> number = parse_complex(value.text());
    if (!number) return false;
    if (!is_floating(array_.type) || pointer_.target_size != 2 * size_of(array_.type))
      refuse("does not point to complex numbers, so it cannot hold " + value.to_string());
    if (array_.bytes.empty()) return true;
    store(0, number->real());
    store(1, number->imag());
    repeat(2);
    return true;
  }

  void fill_by_index() {
    const std::array<std::string, 1> index_name{"i"};
    Scope scope = scope_;
    scope.tuned = index_name;
    const BoundExpression value(spec_.value, scope);
    if (value.tuned_needed() == 0 && fill_with_complex(value.evaluate({}).to_value())) return;
    const std::size_t count =
        value.tuned_needed() == 0 ? std::min<std::size_t>(array_.size(), 1) : array_.size();
    for (std::size_t index = 0; index < count; ++index) {
      const Scalar position = Scalar::of(static_cast<std::int64_t>(index));
      store(index, value.evaluate({.tuned = {&position, 1}}).to_value());
    }
    repeat(count);
  }

  /// The standard's distributions differ between libraries, so only its generator is used.
  void fill_randomly(double first, double end) {
    if (!array_.bytes.empty() && !(first < end))
      refuse(fmt::format("has the empty range [{}, {}]", first, end));
    std::seed_seq seed(path_.begin(), path_.end());
    std::mt19937_64 random(seed);
    // Indices must not repeat with a period, since that would change how they hit the cache.
    const std::size_t count =
        is_floating(array_.type) ? std::min(array_.size(), random_period) : array_.size();
    for (std::size_t index = 0; index < count; ++index) {
      const double value = first + ((end - first) * static_cast<double>(random() >> 11) * 0x1p-53);
      store(index, is_floating(array_.type) ? value : std::floor(value));
    }
    repeat(count);
  }

  const ArgumentSpec& spec_;
  const Parameter& pointer_;
  const std::string& path_;
  const Scope& scope_;
  HostArray array_;
};

}  // namespace

HostArray make_buffer_data(const ArgumentSpec& spec, const Parameter& pointer, const std::string& path,
                           const Scope& scope) {
  return BufferMaker(spec, pointer, path, scope).make();
}

std::pair<dtype, std::size_t> measure_buffer(const ArgumentSpec& spec, const Parameter& pointer,
                                             const std::string& path, const Scope& scope) {
  return BufferMaker(spec, pointer, path, scope).measure();
}

Memory outline_of_buffer(Device device, const std::string& path, dtype type, std::size_t bytes) {
  constexpr int room_bits = 40;
  Memory memory =
      Memory(reinterpret_cast<void*>((std::hash<std::string>()(path) << (room_bits + 1) >> 1) | 4096))
          .as(type);
  memory.bytes = bytes;
  memory.location = device.is_cpu() ? Memory::Location::cpu : Memory::Location::cuda;
  memory.ordinal = static_cast<std::uint8_t>(device.info().ordinal);
  return memory;
}

}  // namespace warptune
