#include "bridge/override.hpp"

#include <atomic>

#include "bridge/random_ops.hpp"

namespace lanewise::bridge {
namespace {

/// The newest first. An override is never destroyed, since another thread may be inside it.
constinit std::atomic<const Override*> overrides = nullptr;

}  // namespace

c10::intrusive_ptr<Override> Override::make(const NativeKernel& beneath,
                                            const Dispatcher::Route& route, Take taker) {
  auto made = c10::make_intrusive<Override>(beneath, route, taker, overrides.load());
  overrides = made.get();
  return made;
}

const Override& Override::above(const c10::OperatorKernel* native_functor) {
  const Override* found = overrides.load(std::memory_order_acquire);
  while (found != nullptr && found->native.functor() != native_functor) found = found->older;
  TORCH_CHECK(found != nullptr && native_functor != nullptr,
              "an op's kernel was replaced while it was being called");
  return *found;
}

void Override::draw_boxed(c10::DispatchKeySet keys, c10::Stack& stack,
                          const takeover::Scope& scope) const {
  const std::size_t count = convention.spelling.find(':');
  // The result is the first argument.
  if (offer_draw(draws.value(), torch::jit::last(stack, count), scope) == Outcome::Ran)
    return torch::jit::drop(stack, count - 1);
  const Suspension native_only;
  native.call_boxed(keys, stack);
}

void Override::call_boxed(c10::DispatchKeySet keys, c10::Stack& stack) const {
  const takeover::Scope* scope = current_scope();
  if (scope != nullptr && count_call != nullptr) count_call(overload);
  if (scope == nullptr || count_call != nullptr) return native.call_boxed(keys, stack);
  if (draws) return draw_boxed(keys, stack, *scope);
  const std::size_t count = convention.spelling.find(':');
  const c10::ArrayRef<c10::IValue> given = torch::jit::last(stack, count);
  std::array<Argument, kMostArguments> arguments;
  for (std::size_t i = 0; i < count; ++i)
    arguments[i] = Argument::of(given[i], convention.spelling[i]);
  const auto box = [&] { return given.vec(); };
  DispatchedCall call(native, convention, {arguments.data(), count}, box);
  const Outcome outcome = take(overload, *scope, call);
  if (outcome != Outcome::Ran) {
    const std::optional<Suspension> suspension = suspension_for(outcome);
    return native.call_boxed(keys, stack);
  }

  c10::SmallVector<c10::IValue, kMostResults> results;
  if (!convention.takes_lists) {
    for (std::size_t i = 0; i < convention.results; ++i)
      results.push_back(convention.written ? given[*convention.written + i] : call.made[i]);
  } else if (!convention.written) {
    results.emplace_back(at::TensorList(call.made));
  } else if (!c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::ADInplaceOrView)) {
    // For lists this is the kernel's job.
    for (const c10::IValue& item : arguments[0].list)
      item.toTensor().unsafeGetTensorImpl()->bump_version();
  }
  torch::jit::drop(stack, count);
  for (c10::IValue& result : results) stack.push_back(std::move(result));
}

}  // namespace lanewise::bridge
