#pragma once

#include "codegen/llvm/isa.hpp"

// The loops of this folder are plain C++ with no branch, which the compiler vectorises. So one text
// serves each instruction set, and gives the same bits in each.
namespace lanewise::takeover::draws {

template <auto kLoop, class... Args>
[[gnu::flatten]] auto with_baseline(Args... args) {
  return kLoop(args...);
}

#if defined(__x86_64__)
template <auto kLoop, class... Args>
[[gnu::target("avx2,fma"), gnu::flatten]] auto with_avx2(Args... args) {
  return kLoop(args...);
}

template <auto kLoop, class... Args>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma"), gnu::flatten]] auto with_avx512(
    Args... args) {
  return kLoop(args...);
}
#endif

/// Runs the loop as compiled for this machine's instruction set.
template <auto kLoop, class... Args>
auto vectorised(Args... args) {
#if defined(__x86_64__)
  const codegen::llvm::Isa& isa = codegen::llvm::host_isa();
  if (isa.vector_bytes == 64 && !isa.throttles) return with_avx512<kLoop>(args...);
  if (isa.vector_bytes >= 32) return with_avx2<kLoop>(args...);
#endif
  return with_baseline<kLoop>(args...);
}

}  // namespace lanewise::takeover::draws
