#pragma once

// A program that adapts no struct, or includes <boost/hana.hpp> where it does, can define this and parse only
// a few of Hana's declarations.
#ifndef WARPTUNE_NO_HANA_MACROS
#include <boost/hana/accessors.hpp>
#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/define_struct.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/length.hpp>
#include <boost/hana/pair.hpp>
#include <boost/hana/string.hpp>
#endif

#include <boost/hana/concept/struct.hpp>
#include <boost/hana/fwd/accessors.hpp>
#include <boost/hana/fwd/first.hpp>
#include <boost/hana/fwd/for_each.hpp>
#include <boost/hana/fwd/length.hpp>
#include <boost/hana/fwd/second.hpp>
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace warptune {

/// A struct made known through BOOST_HANA_DEFINE_STRUCT or BOOST_HANA_ADAPT_STRUCT.
template <class T>
concept Adapted = std::is_class_v<T> && boost::hana::Struct<T>::value;

namespace detail {

template <Adapted T>
inline constexpr std::size_t field_count = decltype(boost::hana::length(boost::hana::accessors<T>()))::value;

/// Calls `visit(name, field)` for each field, in order.
template <class T, class Visit>
void for_each_field(T& object, Visit visit) {
  namespace hana = boost::hana;
  hana::for_each(hana::accessors<std::remove_const_t<T>>(), [&](const auto& accessor) {
    visit(std::string_view(hana::first(accessor).c_str()), hana::second(accessor)(object));
  });
}

}  // namespace detail
}  // namespace warptune
