#include "codegen/cuda/emitter.hpp"

#include "base/error.hpp"
#include "codegen/c/printer.hpp"
#include "codegen/cuda/prelude.hpp"
#include "codegen/cuda/walks.hpp"

namespace lanewise::codegen::cuda {
namespace {

constexpr std::size_t kMostLightPrimitives = 128;

constexpr c::Dialect kDialect{
    .inlined = "INLINE",
    .called = "static __device__ __noinline__",
    .abs = {"fabsf", "fabs"},
    .sqrt = {"__fsqrt_rn", "__dsqrt_rn"},
    .fma = {"__fmaf_rn", "__fma_rn"},
    .floor = {"floorf", "floor"},
    .ceil = {"ceilf", "ceil"},
    .trunc = {"truncf", "trunc"},
    .round = {"rintf", "rint"},
    .mul_high = {"__umulhi", "__umul64hi"},
    .leading_zeros = {"__clz", "__clzll"},
    .count_ones = {"__popc", "__popcll"},
};

/// Runs the blocks of `a`, from `block`. Only with wide indices can there be more than a grid has.
std::string run_blocks(const Variant& variant) {
  const char* call = variant.maps() != 0 ? "run(maps, a, block)" : "run(a, block)";
  if (!variant.wide) return fmt::format("  const u32 faults = {};\n", call);
  return fmt::format(R"(  u32 faults = 0;
  for (; block < a.head.blocks; block += grid) {{
    faults |= {};{}
  }}
)",
                     call, variant.is_tiled() ? "\n    __syncthreads();" : "");
}

std::string own_entry(const Variant& variant) {
  return fmt::format(R"({}const __grid_constant__ Arguments a) {{
  Index block = blockIdx.x;
  const Index grid = gridDim.x;
{}  if (faults != 0) report(a.head, a.head.report, faults);
}}
)",
                     variant.maps() != 0 ? "const __grid_constant__ Maps maps, " : "",
                     run_blocks(variant));
}

/// The threads of a block with a barrier must agree on whether the run has failed.
std::string shared_entry(const Variant& variant) {
  return fmt::format(
      R"(const Table table) {{
  volatile u32* failed = global<u32>(table.failed);
  const u32 has_failed = *failed;
  const u32* ends = global<u32>(table.ends);
  u32 low = 0;
  for (u32 high = (u32)table.count - 1; low < high;) {{
    const u32 middle = (low + high) / 2;
    if (ends[middle] <= blockIdx.x) low = middle + 1; else high = middle;
  }}
  const Arguments& a = global<Arguments>(table.calls)[low];
  const u32 first = low != 0 ? ends[low - 1] : 0;
  Index block = blockIdx.x - first;
  const Index grid = ends[low] - first;
  if ({}) return;
{}  if (faults != 0 && report(a.head, table.report, faults)) *failed = 1;
}}
)",
      variant.is_tiled() || variant.reduces() ? "__syncthreads_or(has_failed)" : "has_failed",
      run_blocks(variant));
}

}  // namespace

std::string emit_kernel(const ir::Program& kernel, const Variant& variant) {
  if (kernel.nodes.size() > kMostPrimitives) {
    refuse(ErrorKind::Value, "it has {} primitives, past the limit of {} for a CUDA kernel",
           kernel.nodes.size(), kMostPrimitives);
  }
  const Geometry geometry = geometry_of(kernel, variant);
  const ArgumentLayout layout(kernel, variant);
  const Operands operands(kernel, variant);
  std::string out = fmt::format("{}{}", kTypes, kPrelude);
  if (variant.maps() != 0)
    out += fmt::format("{}struct Maps {{ TensorMap at[{}]; }};\n", kTensorMaps, variant.maps());
  const int bits = variant.wide ? 64 : 32;
  out += fmt::format("\ntypedef u{} Index;\ntypedef i{} Offset;\n", bits, bits);
  out += fmt::format("constexpr int kThreads = {}, kElements = {}, kRank = {};\n{}\n",
                     geometry.threads, geometry.elements(), layout.rank, layout.declaration());
  if (variant.reduces()) {
    out += emit_reduction(kernel, operands, variant, kDialect);
  } else {
    out += c::print_element(kernel, kDialect);
    out += (variant.is_tiled() ? emit_tiles : emit_rows)(operands, variant, geometry);
  }
  // Left to choose, the assembler spills a heavy kernel's registers to fit one more block.
  const bool is_heavy =
      variant.reduces() || !kernel.routines.empty() || kernel.nodes.size() > kMostLightPrimitives;
  return out + fmt::format("\nextern \"C\" __global__ void __launch_bounds__(kThreads{}) {}({}",
                           is_heavy ? ", 1" : "", kKernelSymbol,
                           variant.shared ? shared_entry(variant) : own_entry(variant));
}

std::string emit_upload() {
  return std::string(kTypes) + R"(
struct Patch { u32 from, to; u64 plus; };
template <int kWords>
struct Upload { u64* state; const Patch* patches; u32 count, first; u64 words[kWords]; };

template <int kWords>
INLINE void apply(const Upload<kWords>& upload) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= upload.count) return;
  const Patch patch = upload.patches[i];
  upload.state[patch.to] = upload.words[patch.from - upload.first] + patch.plus;
}

extern "C" __global__ void upload_few(const __grid_constant__ Upload<509> upload) { apply(upload); }
extern "C" __global__ void upload_many(const __grid_constant__ Upload<4092> upload) { apply(upload); }
)";
}

}  // namespace lanewise::codegen::cuda
