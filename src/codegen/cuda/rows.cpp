#include "base/text.hpp"
#include "codegen/cuda/walks.hpp"

namespace lanewise::codegen::cuda {
namespace {

using One = Operands::One;

/// Adds to each `atK[u]` what `coordinate` steps along dimension `dim` come to.
std::string advance(const Operands& operands, int depth, const char* coordinate, const char* dim) {
  const std::string line =
      fmt::format("at@[u] += (Offset){} * (Offset)a.strides[{}][@];", coordinate, dim);
  return operands.lines(depth, [&](const One& operand) {
    return operand.access == Access::Single ? std::string_view() : line;
  });
}

/// From each `rest[u]`, the position of an element, to its offset `atK[u]` in each operand.
std::string locate(const Operands& operands, const Variant& variant) {
  constexpr std::string_view kEach = "#pragma unroll\n  for (int u = 0; u < U; ++u) {\n";
  if (variant.walk == Walk::Flat) {
    return fmt::format("{}{}  }}\n", kEach, operands.lines(2, [](const One& operand) {
      if (operand.access == Access::Single) return "";
      return operand.access == Access::Index ? "at@[u] = (Offset)rest[u] * (Offset)a.strides[0][@];"
                                             : "at@[u] = rest[u];";
    }));
  }
  return fmt::format(R"(#pragma unroll{}
  for (int d = 0; d < kRank - 1; ++d) {{
    if (d + 1 == a.head.rank) break;
#pragma unroll
    for (int u = 0; u < U; ++u) {{
      const Index quotient = divide(rest[u], a.sizes[d]);
      const Index coordinate = rest[u] - quotient * (Index)a.sizes[d].size;
      rest[u] = quotient;
{}    }}
  }}
{}{}  }}
)",
                     variant.deep ? " 1" : "", advance(operands, 3, "coordinate", "d"), kEach,
                     advance(operands, 2, "rest[u]", "kRank - 1"));
}

std::string_view load_of(const One& operand) {
  if (operand.is_output || operand.access >= Access::Single) return "";
  return operand.access == Access::Contiguous ? "x@[u] = load<V>(p@ + at@[u]);"
                                              : "x@[u] = p@[at@[u]];";
}

std::string_view room_for(const One& operand) {
  if (load_of(operand).empty()) return "";
  return operand.access == Access::Contiguous ? "Vector<$, V> x@[U];" : "$ x@[U];";
}

std::string_view element_of(const One& operand) {
  if (operand.is_output) return "y@.at[v]";
  if (operand.access == Access::Index) return "p@ + at@[u] + v * a.strides[0][@]";
  return operand.access == Access::Contiguous ? "lane<$>(x@[u], v)" : "x@[u]";
}

}  // namespace

std::string emit_rows(const Operands& operands, const Variant& variant, const Geometry& geometry) {
  const auto for_outputs = [&](int depth, const char* line) {
    return operands.lines(depth, [&](const One& operand) { return operand.is_output ? line : ""; });
  };
  const auto offsets = [](const One& operand) {
    return operand.access == Access::Single ? "" : "Offset at@[U] = {};";
  };
  std::string out = fmt::format(
      R"(
// U vectors of V elements for each thread, all loaded before the first is used. Unless it is
// whole, a thread that is past the end loads the last element, and stores nothing.
template <int V, int U, bool kWhole>
INLINE u32 step(const Arguments& a, Index start) {{
{}  const Index first = start + threadIdx.x * V, last = (Index)a.head.elements - 1;
  Index rest[U];
#pragma unroll
  for (int u = 0; u < U; ++u) {{
    rest[u] = first + u * kThreads * V;
    if (!kWhole && rest[u] > last) rest[u] = last;
  }}
{}{}{}#pragma unroll
  for (int u = 0; u < U; ++u) {{
{}  }}
  u32 faults = 0;
#pragma unroll
  for (int u = 0; u < U; ++u) {{
    if (!kWhole && first + u * kThreads * V > last) break;
{}#pragma unroll
    for (int v = 0; v < V; ++v)
{}{}  }}
  return faults;
}}

INLINE u32 run(const Arguments& a, Index block) {{
  const Index start = block * kElements;
)",
      operands.declarations(), operands.lines(1, offsets), locate(operands, variant),
      operands.lines(1, room_for), operands.lines(2, load_of), for_outputs(2, "Lanes<$, V> y@;"),
      operands.compute(3, element_of), for_outputs(2, "store(p@ + at@[u], y@);"));
  if (geometry.lanes > 1) {
    out += fmt::format(R"(  if (start + kElements <= (Index)a.head.elements && {})
    return step<{}, {}, true>(a, start);
)",
                       operands.aligned(geometry.lanes), geometry.lanes, geometry.vectors);
  }
  return out + fmt::format(R"(  u32 faults = 0;
#pragma unroll 1
  for (int done = 0; done < kElements; done += kThreads * {}) {{
    if (start + done < (Index)a.head.elements) faults |= step<1, {}, false>(a, start + done);
  }}
  return faults;
}}
)",
                           geometry.scalars, geometry.scalars);
}

}  // namespace lanewise::codegen::cuda
