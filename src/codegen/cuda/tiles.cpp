#include "base/text.hpp"
#include "codegen/cuda/walks.hpp"

// In the text, `acrossK` and `downK` are operand K's strides in a plane, and `pK` is moved to the
// corner of the tile. A transposed operand's tile has a line for each column.
namespace lanewise::codegen::cuda {
namespace {

using Tiled = Operands::One;

std::string for_kind(const Operands& operands, int depth, Access access, const char* line) {
  return operands.lines(depth, [&](const Tiled& one) { return one.access == access ? line : ""; });
}

std::string find_corner(const Operands& operands) {
  const auto unless_single = [&](const char* line) {
    return operands.lines(
        1, [&](const Tiled& one) { return one.access == Access::Single ? "" : line; });
  };
  return fmt::format(
      R"(  Index at[kRank];
  at[kRank - 1] = block;
#pragma unroll
  for (int d = 0; d < kRank - 1; ++d) {{
    const Index quotient = divide(at[kRank - 1], a.sizes[d]);
    at[d] = (at[kRank - 1] - quotient * (Index)a.sizes[d].size) * (d < 2 ? kSide : 1);
    at[kRank - 1] = quotient;
  }}
{}{}{})",
      operands.declarations(),
      unless_single("const Offset across@ = a.strides[0][@], down@ = a.strides[1][@];"),
      unless_single("p@ += corner(a, at, @);"));
}

/// One thread starts the copies, and the block goes on to its own loads.
std::string start_copies(const Operands& operands) {
  std::string copies;
  int bytes = 0;
  int map = 0;
  for (const Tiled& one : operands.all()) {
    if (one.access < Access::Transposed) continue;
    bytes += itemsize(one.dtype);
    copies += fmt::format(
        "      copy_tile(tile{}, &maps.at[{}], &barrier, {}, at[2], at[3], at[4]);\n", one.number,
        map++, one.access == Access::Mapped ? "at[0], at[1]" : "at[1], at[0]");
  }
  return fmt::format(R"(    __shared__ u64 barrier;
    if (threadIdx.x == 0) {{
      expect_bytes(&barrier, kSide * kSide * {});
{}    }}
)",
                     bytes, copies);
}

std::string_view direct_load(const Tiled& one) {
  if (one.is_output) return "";
  switch (one.access) {
    case Access::Contiguous: return "x@[u] = load<V>(p@ + (row + u) * down@ + column);";
    case Access::Repeated: return "x@[u] = p@[(row + u) * down@];";
    case Access::Strided:
      return "for (int v = 0; v < V; ++v) x@[u][v] = p@[(row + u) * down@ + (column + v) * "
             "across@];";
    default: return "";
  }
}

std::string_view room_in_square(const Tiled& one) {
  if (one.is_output || one.access == Access::Single || one.access == Access::Index) return "";
  if (one.access == Access::Strided) return "$ x@[V][V];";
  return one.access == Access::Repeated ? "$ x@[V];" : "Vector<$, V> x@[V];";
}

std::string_view element_of_square(const Tiled& one) {
  if (one.is_output) return "y@.at[v]";
  switch (one.access) {
    case Access::Repeated: return "x@[u]";
    case Access::Strided: return "x@[u][v]";
    case Access::Index: return "p@ + (row + u) * down@ + (column + v) * across@";
    case Access::Transposed: return "lane<$>(x@[v], u)";
    default: return "lane<$>(x@[u], v)";
  }
}

std::string_view store_of_square(const Tiled& one) {
  if (!one.is_output) return "";
  if (one.access == Access::Contiguous) return "store(p@ + (row + u) * down@ + column, y@);";
  return "for (int v = 0; v < V; ++v) p@[(row + u) * down@ + (column + v) * across@] = y@.at[v];";
}

/// Each thread has a square of V by V, which it transposes in its registers.
std::string whole_tile(const Operands& operands, bool mapped) {
  const auto each_line = [](const std::string& body) {
    return body.empty() ? ""
                        : "#pragma unroll\n    for (int u = 0; u < V; ++u) {\n" + body + "    }\n";
  };
  const auto transposed = [&](const char* line) {
    return mapped ? "" : for_kind(operands, 3, Access::Transposed, line);
  };
  const auto results = [](const Tiled& one) { return one.is_output ? "Lanes<$, V> y@;" : ""; };
  return fmt::format(
      R"(    // A warp covers whole rows, and each quarter of it two lines of four squares, over many banks.
    const int t = threadIdx.x;
    const Offset column = V * ((t & 3) | (t >> 1 & 12)), row = V * ((t >> 2 & 1) | (t >> 4 & 14));
{}{}{}{}    __syncthreads();
{}{}#pragma unroll
    for (int u = 0; u < V; ++u) {{
{}#pragma unroll
      for (int v = 0; v < V; ++v)
{}{}    }}
    return faults;
)",
      mapped ? start_copies(operands) : "", operands.lines(2, room_in_square),
      each_line(transposed("x@[u] = load<V>(p@ + (t / 16 + 16 * u) * across@ + t % 16 * V);") +
                operands.lines(3, direct_load)),
      each_line(
          transposed("*(Vector<$, V>*)(tile@ + (t / 16 + 16 * u) * kPitch + t % 16 * V) = x@[u];")),
      mapped ? "    await_tiles(&barrier);\n" : "",
      each_line(for_kind(operands, 3, Access::Transposed,
                         "x@[u] = load<V>(tile@ + (column + u) * kPitch + row);") +
                for_kind(operands, 3, Access::Mapped,
                         "x@[u] = load<V>(tile@ + (row + u) * kPitch + column);")),
      operands.lines(3, results), operands.compute(4, element_of_square),
      operands.lines(3, store_of_square));
}

bool is_loaded(const Tiled& one) {
  return !one.is_output && one.access != Access::Single && one.access != Access::Index;
}

std::string_view scalar_load(const Tiled& one) {
  if (!is_loaded(one)) return "";
  return one.access == Access::Transposed ? "x@[u] = tile@[c * (kSide + 1) + r];"
                                          : "x@[u] = p@[r * down@ + c * across@];";
}

std::string_view scalar_element(const Tiled& one) {
  if (one.is_output) return "p@[r * down@ + c * across@]";
  return one.access == Access::Index ? "p@ + r * down@ + c * across@" : "x@[u]";
}

/// Neighbouring threads have neighbouring elements. One that has none loads the corner.
std::string any_tile(const Operands& operands) {
  const auto room = [](const Tiled& one) { return is_loaded(one) ? "$ x@[V];" : ""; };
  return fmt::format(
      R"(  const int fast = threadIdx.x % kSide, slow = threadIdx.x / kSide;
#pragma unroll
  for (int pass = 0; pass < V * V; ++pass) {{
    const Offset c = slow + pass * (16 / V), r = fast;
    const bool live = has(a, at, c, r);
{}  }}
  __syncthreads();
#pragma unroll 1
  for (int pass = 0; pass < V; ++pass) {{
{}#pragma unroll
    for (int u = 0; u < V; ++u) {{
      Offset c = fast, r = slow + 16 * pass + u * (16 / V);
      if (!has(a, at, c, r)) c = r = 0;
{}    }}
#pragma unroll
    for (int u = 0; u < V; ++u) {{
      const Offset c = fast, r = slow + 16 * pass + u * (16 / V);
      if (!has(a, at, c, r)) break;
{}    }}
  }}
  return faults;
)",
      for_kind(operands, 2, Access::Transposed,
               "tile@[c * (kSide + 1) + r] = p@[live ? r * down@ + c * across@ : 0];"),
      operands.lines(2, room), operands.lines(3, scalar_load), operands.compute(3, scalar_element));
}

}  // namespace

std::string emit_tiles(const Operands& operands, const Variant& variant, const Geometry& geometry) {
  const bool mapped = variant.maps() != 0;
  const auto tiles = [](const Tiled& one) {
    return one.access >= Access::Transposed
               ? "__shared__ __align__(128) $ tile@[kSide * (kSide + V)];"
               : "";
  };
  return fmt::format(R"(
// A tensor map cannot pad the lines of a tile.
constexpr int V = {}, kSide = 16 * V, kPitch = {};

INLINE Offset corner(const Arguments& a, const Index* at, int operand) {{
  Offset sum = 0;
#pragma unroll
  for (int d = 0; d < kRank; ++d) sum += (Offset)at[d] * (Offset)a.strides[d][operand];
  return sum;
}}

INLINE bool has(const Arguments& a, const Index* at, Index column, Index row) {{
  const Index rows = at[1] + row + 1;
  const Index columns = rows == (Index)a.head.rows ? a.head.last_columns : a.head.columns;
  return rows <= (Index)a.head.rows && at[0] + column < columns;
}}

INLINE u32 run({}const Arguments& a, Index block) {{
{}{}  u32 faults = 0;
  if (a.head.vectors && has(a, at, kSide - 1, kSide - 1) && {}) {{
{}  }}
{}}}
)",
                     geometry.lanes, mapped ? "kSide" : "kSide + V",
                     mapped ? "const Maps& maps, " : "", operands.lines(1, tiles),
                     find_corner(operands), operands.aligned(geometry.lanes),
                     whole_tile(operands, mapped), any_tile(operands));
}

}  // namespace lanewise::codegen::cuda
