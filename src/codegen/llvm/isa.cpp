#include "codegen/llvm/isa.hpp"

#include <array>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"

namespace lanewise::codegen::llvm {
namespace {

constexpr std::string_view kX86 = "x86_64-unknown-linux-gnu";

constexpr auto kIsas = std::to_array<Isa>({
    {"avx512", kX86, "x86-64-v4", 64, 1, true},
    {"avx2", kX86, "x86-64-v3", 32, 4, true},
    {"sse2", kX86, "x86-64", 16, 0, false},
    {"neon", "aarch64-unknown-linux-gnu", "generic", 16, 0, true},
});

std::string names(bool runnable_only) {
  std::string list;
  for (const Isa& isa : kIsas) {
    if (!runnable_only || runs_here(isa))
      list += fmt::format("{}{}", list.empty() ? "" : ", ", isa.name);
  }
  return list;
}

/// Intel's family 6, model 85: the Skylake, Cascade Lake and Cooper Lake servers.
bool throttles_here(const Isa& isa) {
#if defined(__x86_64__)
  return isa.vector_bytes == 64 &&
         (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") ||
          __builtin_cpu_is("cooperlake"));
#else
  return isa.throttles;
#endif
}

Isa choose_host_isa() {
  const auto forced = environment_text("LANEWISE_ISA");
  for (Isa isa : kIsas) {
    if (!runs_here(isa) || isa.name != forced.value_or(isa.name)) continue;
    isa.throttles = throttles_here(isa);
    return isa;
  }
  refuse(ErrorKind::Value, "LANEWISE_ISA is '{}'; this processor runs {}", forced.value_or(""),
         names(true));
}

}  // namespace

std::span<const Isa> isa_table() {
  return kIsas;
}

const Isa& find_isa(std::string_view name) {
  for (const Isa& isa : kIsas) {
    if (isa.name == name) return isa;
  }
  refuse(ErrorKind::Value, "'{}' is not an instruction set; expected one of {}", name,
         names(false));
}

bool runs_here(const Isa& isa) {
#if defined(__x86_64__)
  __builtin_cpu_init();
#if defined(__clang__) || __GNUC__ < 12  // Only GCC 12 and Clang 18 know the levels by name.
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi2");
  const bool v4 = v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd");
#else
  const bool v3 = __builtin_cpu_supports("x86-64-v3") != 0;
  const bool v4 = __builtin_cpu_supports("x86-64-v4") != 0;
#endif
  return isa.cpu == "x86-64" || (isa.cpu == "x86-64-v3" && v3) || (isa.cpu == "x86-64-v4" && v4);
#else
  return isa.triple != kX86;
#endif
}

const Isa& host_isa() {
  static constinit PerProcess<Isa> chosen;
  return chosen.get(choose_host_isa);
}

}  // namespace lanewise::codegen::llvm
