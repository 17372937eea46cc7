#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace warptune {

template <class Signature>
class FunctionRef;

/// A borrowed callable. Unlike std::function it never allocates, so it must not outlive its target.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
    requires(!std::is_same_v<std::remove_cvref_t<F>, FunctionRef> &&
             std::is_object_v<std::remove_reference_t<F>> && std::is_invocable_r_v<Result, F&, Args...>)
  FunctionRef(F&& target)
      : target_(const_cast<std::remove_cvref_t<F>*>(std::addressof(target))),
        call_([](void* erased, Args... args) -> Result {
          return static_cast<Result>(
              (*static_cast<std::remove_reference_t<F>*>(erased))(std::forward<Args>(args)...));
        }) {}

  Result operator()(Args... args) const { return call_(target_, std::forward<Args>(args)...); }

 private:
  void* target_;
  Result (*call_)(void*, Args...);
};

}  // namespace warptune
