#include "bridge/overrides.hpp"

#include <ATen/ThreadLocalPythonObjects.h>
#include <torch/csrc/PyInterpreter.h>

#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <atomic>
#include <map>

#include "bridge/npu.hpp"
#include "bridge/override.hpp"
#include "bridge/unboxed.hpp"

namespace lanewise::bridge {
namespace {

using at::impl::ThreadLocalPythonObjects;

constinit std::atomic<const takeover::Scope*> process_scope = nullptr;
/// How many threads have set a scope of their own. While none has, nothing is looked up.
constinit std::atomic<int> thread_scopes = 0;
/// The newest first. An override is never destroyed, since another thread may be inside it.
constinit std::atomic<const Override*> overrides = nullptr;
const std::string& scope_key = *new std::string("lanewise");

/// PyTorch carries these objects into autograd's threads and into forked tasks.
const takeover::Scope* thread_scope() {
  if (!ThreadLocalPythonObjects::contains(scope_key)) return nullptr;
  const c10::SafePyObject& capsule = *ThreadLocalPythonObjects::get(scope_key);
  return static_cast<const takeover::Scope*>(
      PyCapsule_GetPointer(capsule.ptr(&capsule.pyinterpreter()), nullptr));
}

void call_boxed(c10::OperatorKernel* functor, const c10::OperatorHandle& /*op*/,
                c10::DispatchKeySet keys, c10::Stack* stack) {
  Override::of(functor).call_boxed(keys, *stack);
}

/// It does not start the driver, which would break CUDA in the children of a later fork. Where an
/// op is made of others above autograd, a kernel would hide them.
bool has_device_kernel(const c10::OperatorHandle& op, c10::DispatchKey key) {
  using c10::DispatchKey;
  if (key == DispatchKey::PrivateUse1 && !has_npu()) return false;
  return c10::impl::hasDeviceGuardImpl(c10::dispatchKeyToDeviceType(key)) &&
         op.hasComputedKernelForDispatchKey(key) &&
         (op.hasKernelForDispatchKey(key) ||
          !op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd));
}

class IgnoredWarnings final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}
};

class InstalledDispatcher final : public Dispatcher {
 public:
  void install(std::span<const Route> routes, Take take) override {
    // PyTorch warns once of a replaced kernel. Told to warn always, it does not use that one up.
    IgnoredWarnings ignored;
    const c10::WarningUtils::WarningHandlerGuard quiet(&ignored);
    const c10::WarningUtils::WarnAlways always;
    decltype(handles_) handles;
    for (const Route& route : routes) {
      const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(
          std::string(route.name).c_str(), std::string(route.overload_name).c_str());
      handles.push_back(add({op, c10::DispatchKey::CPU}, *route.overload, take));
      for (const auto key : {c10::DispatchKey::CUDA, c10::DispatchKey::PrivateUse1}) {
        if (has_device_kernel(op, key)) handles.push_back(add({op, key}, *route.overload, take));
      }
    }
    handles_ = std::move(handles);
  }

  void uninstall() override { handles_.clear(); }

  void set_process_scope(const takeover::Scope* scope) override { process_scope = scope; }

  const takeover::Scope* swap_thread_scope(const takeover::Scope* scope) override {
    const takeover::Scope* last = thread_scope();
    if (scope == nullptr) {
      ThreadLocalPythonObjects::erase(scope_key);
    } else {
      PyObject* capsule = PyCapsule_New(const_cast<takeover::Scope*>(scope), nullptr, nullptr);
      if (capsule == nullptr) throw std::bad_alloc();
      ThreadLocalPythonObjects::set(
          scope_key, std::make_shared<c10::SafePyObject>(capsule, getPyInterpreter()));
    }
    thread_scopes += (scope != nullptr ? 1 : 0) - (last != nullptr ? 1 : 0);
    return last;
  }

 private:
  struct Prepared {
    c10::KernelFunction kernel;
    std::optional<c10::impl::CppSignature> signature;
  };

  c10::RegistrationHandleRAII add(const NativeKernel& native, takeover::Overload& overload,
                                  Take take) {
    const auto [place, is_new] = prepared_.try_emplace({&overload, native.key(), native.functor()});
    Prepared& prepared = place->second;
    if (is_new) {
      auto made = c10::make_intrusive<Override>(native, overload, take, overrides.load());
      const Unboxed* unboxed = find_unboxed(made->convention.spelling);
      if (native.unboxed() == nullptr) unboxed = nullptr;
      if (unboxed != nullptr) prepared.signature = unboxed->signature;
      overrides = made.get();
      prepared.kernel = make_kernel(std::move(made), call_boxed,
                                    unboxed != nullptr ? unboxed->function : nullptr);
    }
    // This throws if the signature is not the op's.
    return c10::Dispatcher::singleton().registerImpl(native.op().operator_name(), native.key(),
                                                     prepared.kernel, prepared.signature, nullptr,
                                                     "registered by lanewise.enable()");
  }

  /// For each overload and key, and each kernel that has lain beneath it.
  std::map<std::tuple<const void*, c10::DispatchKey, const void*>, Prepared> prepared_;
  std::vector<c10::RegistrationHandleRAII> handles_;
};

}  // namespace

const takeover::Scope* current_scope() {
  const takeover::Scope* scope = nullptr;
  if (thread_scopes.load(std::memory_order_relaxed) != 0) scope = thread_scope();
  if (scope == nullptr) scope = process_scope.load(std::memory_order_acquire);
  return scope != nullptr && !Suspension::active() ? scope : nullptr;
}

const Override& Override::above(const c10::OperatorKernel* native_functor) {
  const Override* found = overrides.load(std::memory_order_acquire);
  while (found != nullptr && found->native.functor() != native_functor) found = found->older;
  TORCH_CHECK(found != nullptr && native_functor != nullptr,
              "an op's kernel was replaced while it was being called");
  return *found;
}

void Override::call_boxed(c10::DispatchKeySet keys, c10::Stack& stack) const {
  const takeover::Scope* scope = current_scope();
  if (scope == nullptr) return native.call_boxed(keys, stack);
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

Dispatcher& installed_dispatcher() {
  static auto* const dispatcher = new InstalledDispatcher;
  return *dispatcher;
}

}  // namespace lanewise::bridge
