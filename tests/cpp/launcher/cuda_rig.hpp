#pragma once

#include "backends/cuda/kernels.hpp"
#include "base/fork.hpp"
#include "codegen/cuda/compiler.hpp"
#include "runtime/handles.hpp"

namespace lanewise {

inline std::string compile_for_gpu(const std::string& source) {
  const runtime::cuda::Device& device = runtime::cuda::Device::open(0);
  const std::lock_guard lock(mutex(Lock::Compiler));
  return compile_to_load(codegen::cuda::find_nvrtc(device.driver_version() / 1000), source,
                         device.architecture());
}

/// The module is never unloaded.
inline FunctionHandle load_on_gpu(const std::string& source, const char* symbol) {
  runtime::Device& device = runtime::cuda::Device::open(0);
  runtime::ModuleHandle module = nullptr;
  FunctionHandle function = nullptr;
  runtime::check(device.load_for_good(compile_for_gpu(source), module), "loading");
  runtime::check(device.find(module, symbol, function), "finding");
  return function;
}

/// Holds streams of the GPU by a kernel that waits for a word, and gives up after about a minute.
/// A host function may not wait for work that is not ordered before it, and could hang the driver.
class GpuGates {
 public:
  std::atomic<std::uint32_t>* new_word() { return &words_->at(used_++); }

  Status block(StreamHandle stream, std::atomic<std::uint32_t>* word) const {
    return runtime::cuda::Device::open(0).launch(stream, kernel_,
                                                 {std::as_writable_bytes(std::span(&word, 1))});
  }

 private:
  using Words = std::array<std::atomic<std::uint32_t>, 1 << 16>;

  FunctionHandle kernel_ = load_on_gpu(R"(
    struct Gate { volatile unsigned* word; };
    extern "C" __global__ void wait_for(const Gate gate) {
      for (int naps = 0; naps < 120000 && *gate.word == 0; ++naps) __nanosleep(500000);
    })",
                                       "wait_for");
  runtime::Memory memory_ =
      runtime::allocate(runtime::cuda::Device::open(0), sizeof(Words), runtime::MemoryKind::Shared);
  Words* words_ = new (memory_.get()) Words{};
  std::size_t used_ = 0;
};

inline GpuGates& gpu_gates() {
  static auto* const gates = new GpuGates;
  return *gates;
}

inline runtime::cuda::Device& gpu() {
  gpu_gates();  // Now, since nothing can be loaded or allocated in a capture.
  return runtime::cuda::Device::open(0);
}

/// Each run adds its one argument to `total`, which is in shared memory.
inline binder::Blueprint adder_on_gpu(void* total) {
  static const auto& kernel = runtime::cuda::Kernel::of(load_on_gpu(R"(
    struct Table { const unsigned long long *calls, *ends, *failed, *report, *count; };
    extern "C" __global__ void add(const Table table) {
      *(volatile int*)table.calls[1] += (int)table.calls[0];
    })",
                                                                    "add"));
  constexpr std::size_t kFirst = binder::cuda::kReservedWords;
  std::vector<std::uint64_t> state(kFirst + 1);
  state.push_back(reinterpret_cast<std::uintptr_t>(total));
  return binder::cuda::make_blueprint(8, state, {{0, kFirst, 0}}, {{&kernel, 1, 1, kFirst, 0, 1}},
                                      backends::cuda::find_uploads(gpu()));
}

}  // namespace lanewise
