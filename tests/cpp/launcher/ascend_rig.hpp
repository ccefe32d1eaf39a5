#pragma once

#include "base/fork.hpp"
#include "binder/ascend/entries.hpp"
#include "codegen/ascend/abi.hpp"
#include "codegen/ascend/rtc.hpp"
#include "codegen/ascend/workers.hpp"
#include "runtime/handles.hpp"

namespace lanewise {

inline runtime::ascend::Device& npu() {
  return runtime::ascend::Device::open(0);
}

inline const codegen::ascend::Chip& npu_chip() {
  return codegen::ascend::chip_named(npu().model());
}

inline std::string compile_for_npu(const std::string& source,
                                   const codegen::ascend::Chip& chip = npu_chip()) {
  const std::lock_guard lock(mutex(Lock::Compiler));
  return codegen::ascend::compile(source, chip);
}

/// Its parameter points to the address of a word, and a digit to append to that.
inline constexpr const char* kAppendInAscendC = R"(
  #include "kernel_operator.h"
  using namespace AscendC;
  extern "C" __global__ __vector__ void append(GM_ADDR data) {
    GlobalTensor<uint64_t> given;
    GlobalTensor<uint32_t> word;
    given.SetGlobalBuffer((__gm__ uint64_t*)data);
    word.SetGlobalBuffer((__gm__ uint32_t*)given.GetValue(0));
    word.SetValue(0, word.GetValue(0) * 10 + (uint32_t)given.GetValue(1));
    DataCacheCleanAndInvalid<uint32_t, CacheLine::SINGLE_CACHE_LINE, DcciDst::CACHELINE_OUT>(word);
  })";

/// The product's workers around these tasks, loaded for good.
inline const runtime::ascend::Kernel& load_workers(std::string_view tasks) {
  static auto& modules = *new std::vector<runtime::ModuleHandle>;
  const std::string image = compile_for_npu(codegen::ascend::emit_workers(npu_chip(), tasks));
  FunctionHandle function = nullptr;
  runtime::check(npu().load_for_good(image, modules.emplace_back()), "loading");
  runtime::check(npu().find(modules.back(), codegen::ascend::kKernelSymbol, function), "finding");
  return runtime::ascend::Kernel::of(function);
}

/// Each run adds its one argument to `total`, which is in shared memory, in the second of two
/// tasks.
inline binder::Blueprint adder_on_npu(void* total, binder::Kind kind) {
  static const runtime::ascend::Kernel& kernel = load_workers(R"(
    INLINE u32 perform(u64 state, u64 task, u64 part, u64 given) {
      if (task == 0) return 0;
      const u64 total = word(state, 0);
      far<i32>(total).SetValue(0, fresh<i32>(total) + peek<i32>(given));
      sync_line(total);
      return 0;
    })");
  const auto address = reinterpret_cast<std::uintptr_t>(npu().on_device(total));
  return binder::ascend::complete({{{2}, {1, {0}}}, sizeof(int), 2, {}, {address}}, npu(), kernel,
                                  kind);
}

}  // namespace lanewise
