#pragma once

#include <optional>
#include <typeinfo>

#include "bridge/dispatched_call.hpp"
#include "bridge/scopes.hpp"

namespace lanewise::bridge {

/// The kernel that stands above one of PyTorch's.
class Override final : public c10::OperatorKernel {
 public:
  Override(NativeKernel beneath, const Dispatcher::Route& route, Take taker, const Override* last)
      : native(std::move(beneath)),
        convention(native.op().schema()),
        overload(*route.overload),
        draws(route.draws),
        count_call(route.count),
        take(taker),
        older(last) {}

  /// One that `of` can find. It needs the GIL, and what it returns must never be destroyed.
  static c10::intrusive_ptr<Override> make(const NativeKernel& beneath,
                                           const Dispatcher::Route& route, Take taker);

  /// The dispatcher replaces a kernel's function and its functor one after the other, with no lock.
  /// So a thread that races with `enable` or `disable` may bring our function the native functor.
  static const Override& of(const c10::OperatorKernel* functor) {
    const bool ours = functor != nullptr && typeid(*functor) == typeid(Override);
    return ours ? *static_cast<const Override*>(functor) : above(functor);
  }

  void call_boxed(c10::DispatchKeySet keys, c10::Stack& stack) const;

  /// A native kernel runs alone, unless it is a loop or a wrapper whose parts may yet run here.
  std::optional<Suspension> suspension_for(Outcome outcome) const {
    if (outcome != Outcome::Excluded && (convention.takes_lists || outcome == Outcome::Settings))
      return std::nullopt;
    return std::optional<Suspension>(std::in_place);
  }

  NativeKernel native;
  Convention convention;
  takeover::Overload& overload;
  std::optional<Distribution> draws;
  void (*count_call)(takeover::Overload& overload);
  Take take;
  const Override* older;

 private:
  void draw_boxed(c10::DispatchKeySet keys, c10::Stack& stack, const takeover::Scope& scope) const;
  static const Override& above(const c10::OperatorKernel* native_functor);
};

}  // namespace lanewise::bridge
