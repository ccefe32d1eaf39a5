#pragma once

#include "base/fork.hpp"
#include "codegen/cuda/compiler.hpp"
#include "engine/cuda/kernels.hpp"
#include "runtime/handles.hpp"

namespace lanewise {

inline runtime::cuda::Device& gpu() {
  return runtime::cuda::Device::open(0);
}

inline std::string compile_for_gpu(const std::string& source) {
  const std::lock_guard lock(mutex(Lock::Compiler));
  return compile(codegen::cuda::find_nvrtc(gpu().driver_version() / 1000), source,
                 gpu().architecture());
}

/// Each run adds its one argument to `total`, which is in shared memory.
inline binder::Blueprint adder_on_gpu(void* total) {
  static const runtime::cuda::Kernel& kernel = []() -> const runtime::cuda::Kernel& {
    const std::string image = compile_for_gpu(R"(
      struct Table { const unsigned long long *calls, *ends, *failed, *report, *count; };
      extern "C" __global__ void add(const Table table) {
        *(volatile int*)table.calls[1] += (int)table.calls[0];
      })");
    static runtime::ModuleHandle module = nullptr;
    FunctionHandle function = nullptr;
    runtime::check(gpu().load_for_good(image, module), "loading");
    runtime::check(gpu().find(module, "add", function), "finding");
    return runtime::cuda::Kernel::of(function);
  }();
  constexpr std::size_t kFirst = binder::cuda::kReservedWords;
  std::vector<std::uint64_t> state(kFirst + 1);
  state.push_back(reinterpret_cast<std::uintptr_t>(total));
  return binder::cuda::make_blueprint(8, state, {{0, kFirst, 0}}, {{&kernel, 1, 1, kFirst, 0, 1}},
                                      engine::cuda::find_uploads(gpu()));
}

}  // namespace lanewise
