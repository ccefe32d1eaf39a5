#include "codegen/ascend/operands.hpp"

#include <utility>

#include "base/text.hpp"

namespace lanewise::codegen::ascend {
namespace {

constexpr int kBlockBytes = 32;

std::string copy_of(std::string_view function, const std::string& buffer, std::size_t k, int bytes,
                    int skipped = 0) {
  return fmt::format("    {}({}, tile, operands[{}], starts[{}] + {}, {});\n", function, buffer, k,
                     k, skipped, bytes);
}

}  // namespace

std::string Operands::new_buffer(std::int64_t bytes) {
  return fmt::format("side + {} * kLanes", std::exchange(side_bytes, side_bytes + bytes));
}

std::string Operands::new_table(std::int64_t bytes) {
  return fmt::format("kTables + {} * kLanes", std::exchange(table_bytes, table_bytes + bytes));
}

Lanes Operands::read_single(std::size_t k, DType dtype) {
  // A complex number is aligned as its parts are.
  const int bytes = std::min(itemsize(dtype), 4);
  setup += fmt::format(
      "  sync_line(operands[{}].address);\n  const u64 single{} = peek<u{}>(operands[{}].address)",
      k, k, 8 * bytes, k);
  setup += itemsize(dtype) == 8
               ? fmt::format(" | (u64)fresh<u32>(operands[{}].address + 4) << 32;\n", k)
               : ";\n";
  return repeated(fmt::format("single{}", k), dtype);
}

Lanes Operands::read_index(std::size_t k) {
  Lanes index{v_.fresh(), v_.fresh()};
  v_.line("pass<HardEvent::V_S>();");
  v_.line(fmt::format(
      "EACH_LANE(lane) put({}, {}, lane, (i64)(starts[{}] + column * operands[{}].column_stride + "
      "row * operands[{}].row_stride) >> 3);",
      index.low->name, index.high->name, k, k, k));
  v_.line("pass<HardEvent::S_V>();");
  return index;
}

Lanes Operands::read_array(std::size_t k, DType dtype) {
  const Access access = variant_.access[k];
  const int bytes = itemsize(dtype);
  const bool is_strided = access == Access::Strided;
  const std::string buffer = new_buffer(is_strided ? kBlockBytes : bytes);
  const std::string_view block = variant_.block ? "true" : "false";
  const std::string loader = access == Access::Gathered ? fmt::format("load_runs<{}>", block)
                                                        : fmt::format("copy_rows<true, {}>", block);
  loads += copy_of(is_strided ? "copy_elements<true>" : loader, buffer, k, bytes);

  Reg arrived = Vectors::fixed(buffer);
  // Gather takes no single bytes, so narrow integers are widened first.
  if (!is_strided && bytes < 8) arrived = v_.unpack(arrived, dtype);
  if (access == Access::Contiguous && bytes < 8) return {arrived};
  const int apart = is_half(dtype) ? 2 : std::max(bytes, 4);
  const std::string table = new_table(4);
  setup += fmt::format("  make_table({}, head, operands[{}], {});\n", table, k,
                       is_strided ? kBlockBytes : apart);
  const auto gather = [&](int base) {
    return v_.call(is_half(dtype) ? "v_gather<u16>" : "v_gather<u32>", {arrived},
                   fmt::format("{}, {}", table, base));
  };
  if (bytes == 8) return {gather(0), gather(4)};
  return {is_strided && !is_half(dtype) ? v_.extend(gather(0), dtype) : gather(0)};
}

Lanes Operands::read(std::size_t k, DType dtype) {
  if (variant_.access[k] == Access::Single) return read_single(k, dtype);
  if (variant_.access[k] == Access::Index) return read_index(k);
  const Lanes lanes = read_array(k, dtype);
  return dtype == DType::Bool ? Lanes{v_.nonzero(lanes.low)} : lanes;
}

void Operands::write_pairs(const std::string& buffer, const Lanes& value) {
  if (pair_.empty()) {
    pair_ = new_table(8);
    weave_ = new_table(8);
    setup += fmt::format("  make_weave({}, {}, 4 * kLanes, n);\n", weave_, pair_);
  }
  v_.line(fmt::format("v_copy<32>({}, {}, n);", pair_, v_.stored(value.low)->name));
  v_.line(fmt::format("v_copy<32>({} + 4 * kLanes, {}, n);", pair_, v_.stored(value.high)->name));
  v_.line(fmt::format("v_gather<u32>({}, {}, {}, 0, 2 * n);", buffer, pair_, weave_));
}

void Operands::write(std::size_t k, DType dtype, const Lanes& value) {
  const int bytes = itemsize(dtype);
  const Reg low = dtype == DType::Bool
                      ? v_.select(value.low, Vectors::constant(1), Vectors::constant(0))
                      : value.low;
  if (variant_.access[k] == Access::Strided) {
    for (int skipped = 0; skipped < bytes; skipped += 4) {
      const std::string buffer = new_buffer(kBlockBytes);
      const Reg plane = v_.stored(skipped == 0 ? low : value.high);
      v_.line(fmt::format("v_spread<{}>({}, {}, n);", is_half(dtype) ? "u16" : "u32", buffer,
                          plane->name));
      stores += copy_of("copy_elements<false>", buffer, k, std::min(bytes, 4), skipped);
    }
    return;
  }
  const std::string buffer = new_buffer(bytes);
  stores += copy_of(fmt::format("copy_rows<false, {}>", variant_.block ? "true" : "false"), buffer,
                    k, bytes);
  if (bytes == 8) return write_pairs(buffer, value);
  const Reg packed = v_.stored(v_.pack(low, dtype));
  if (!v_.redirect(packed, buffer))
    v_.line(fmt::format("v_copy<{}>({}, {}, n);", 8 * bytes, buffer, packed->name));
}

}  // namespace lanewise::codegen::ascend
