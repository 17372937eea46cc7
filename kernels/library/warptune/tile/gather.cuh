#pragma once

// Loads and stores at the rows and columns that tiles of integers name. Either may be a number, a column or a
// row, and is broadcast. An index outside the view touches nothing, so -1 serves as a mask.

#include "arithmetic.cuh"
#include "view.cuh"

namespace warptune::tile {
namespace detail {

/// The tile of `function(element, value)`, which is called once for each place that lies within the view.
template <class Element, class Rows, class Columns, class Values, class Function>
__device__ __forceinline__ auto update(const View<Element>& view, const Rows& rows, const Columns& columns,
                                       const Values& values, Function function) {
  static_assert(is_same<Element, Plain<Element>>, "this cannot write to a View of const");
  using Shape = decltype(map([](auto...) { return true; }, values, rows, columns));
  const auto is_own = Shape::from_own([](int down, int across) {
    return Shape::is_original() && Shape::has_row(down) && Shape::has_column(across);
  });
  return map(
      [&](bool writes, int64_t row, int64_t column, auto value) {
        return writes && view.has(row, column)
                   ? convert<Wide<Element>>(function(view.line(row)[column], convert<Element>(value)))
                   : Wide<Element>{};
      },
      is_own, rows, columns, values);
}

}  // namespace detail

template <class Element, class Rows, class Columns>
  requires detail::HasTile<Rows, Columns>
__device__ __forceinline__ auto gather(const View<Element>& view, const Rows& rows, const Columns& columns,
                                       detail::Wide<detail::Plain<Element>> fill = {}) {
  return cast<detail::Plain<Element>>(map(
      [&](int64_t row, int64_t column) {
        return view.has(row, column) ? detail::convert<decltype(fill)>(view.line(row)[column]) : fill;
      },
      rows, columns));
}

/// Whole rows, which a column of indices names, with the wide loads of `load`.
template <AnyTile Result, class Element, AnyTile Rows>
__device__ __forceinline__ Result gather_rows(const View<Element>& view, const Rows& rows,
                                              detail::Wide<detail::Plain<Element>> fill = {}) {
  static_assert(Rows::rows == Result::rows && Rows::columns == 1,
                "gather_rows takes a column with an index for each row of the result");
  const auto own = detail::in_layout<typename Result::layout>(rows);
  Result result;
#pragma unroll
  for (int down = 0; down < Result::own_rows; ++down) {
    const int64_t row = own.own(down, 0);
    const auto line =
        load<typename Result::Row>(View(view.line(row), view.has(row, 0) ? 1 : 0, view.columns, 0), fill);
    memcpy(static_cast<void*>(result.values[down]), line.values[0], sizeof line.values);
  }
  return result;
}

/// Of two values for one place, either may stay.
template <class Element, class Rows, class Columns, class Values>
  requires detail::HasTile<Rows, Columns>
__device__ __forceinline__ void scatter(const View<Element>& view, const Rows& rows, const Columns& columns,
                                        const Values& values) {
  detail::update(view, rows, columns, values,
                 [](Element& element, Element value) { return element = value; });
}

}  // namespace warptune::tile
