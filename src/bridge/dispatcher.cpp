#include "bridge/dispatcher.hpp"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <map>

#include "bridge/npu.hpp"
#include "bridge/override.hpp"
#include "bridge/random_ops.hpp"
#include "bridge/scopes.hpp"
#include "bridge/unboxed.hpp"

namespace lanewise::bridge {
namespace {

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
      handles.push_back(add({op, c10::DispatchKey::CPU}, route, take));
      // Draws and reductions run only on the CPU.
      const bool reduces = op.schema().argumentIndexWithName("dim") ||
                           op.schema().argumentIndexWithName("normalized_shape");
      if (route.draws || route.count != nullptr || reduces) continue;
      for (const auto key : {c10::DispatchKey::CUDA, c10::DispatchKey::PrivateUse1}) {
        if (has_device_kernel(op, key)) handles.push_back(add({op, key}, route, take));
      }
    }
    handles_ = std::move(handles);
  }

  void uninstall() override { handles_.clear(); }

  void serve_draws(TakeDraw take) override { bridge::serve_draws(take); }

  void set_process_scope(const takeover::Scope* scope) override {
    bridge::set_process_scope(scope);
  }

  const takeover::Scope* swap_thread_scope(const takeover::Scope* scope) override {
    return bridge::swap_thread_scope(scope);
  }

 private:
  struct Prepared {
    c10::KernelFunction kernel;
    std::optional<c10::impl::CppSignature> signature;
  };

  c10::RegistrationHandleRAII add(const NativeKernel& native, const Route& route, Take take) {
    const auto [place, is_new] =
        prepared_.try_emplace({&native.op().schema(), native.key(), native.functor()});
    Prepared& prepared = place->second;
    if (is_new) {
      auto made = Override::make(native, route, take);
      const Unboxed* unboxed = find_unboxed(made->convention.spelling);
      if (native.unboxed() == nullptr || route.count != nullptr) unboxed = nullptr;
      if (unboxed != nullptr) prepared.signature = unboxed->signature;
      prepared.kernel = make_kernel(std::move(made), call_boxed,
                                    unboxed != nullptr ? unboxed->function : nullptr);
    }
    // This throws if the signature is not the op's.
    return c10::Dispatcher::singleton().registerImpl(native.op().operator_name(), native.key(),
                                                     prepared.kernel, prepared.signature, nullptr,
                                                     "registered by lanewise.enable()");
  }

  /// For each op and key, and each kernel that has lain beneath it.
  std::map<std::tuple<const void*, c10::DispatchKey, const void*>, Prepared> prepared_;
  std::vector<c10::RegistrationHandleRAII> handles_;
};

}  // namespace

Dispatcher& installed_dispatcher() {
  static auto* const dispatcher = new InstalledDispatcher;
  return *dispatcher;
}

}  // namespace lanewise::bridge
