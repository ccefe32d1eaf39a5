#include "codegen/ascend/emitter.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "codegen/ascend/operands.hpp"
#include "codegen/ascend/prelude.hpp"
#include "codegen/ascend/soft_float.hpp"
#include "codegen/c/printer.hpp"

namespace lanewise::codegen::ascend {
namespace {

/// Past this, a larger tile only delays the first store.
constexpr std::int64_t kMostLanes = 8192;
constexpr std::int64_t kKeptBytes = 128;

constexpr c::Dialect kScalarUnit{.inlined = "INLINE",
                                 .called = "INLINE",
                                 .abs = {"s_abs", "d_abs"},
                                 .sqrt = {"s_sqrt", "d_sqrt"},
                                 .fma = {"s_fma", "d_fma"},
                                 .floor = {"s_round<RoundMode::CAST_FLOOR>", "d_floor"},
                                 .ceil = {"s_round<RoundMode::CAST_CEIL>", "d_ceil"},
                                 .trunc = {"s_round<RoundMode::CAST_TRUNC>", "d_trunc"},
                                 .round = {"s_round<RoundMode::CAST_RINT>", "d_round"},
                                 .mul_high = {"high32", "high64"},
                                 .leading_zeros = {"zeros32", "zeros64"},
                                 .count_ones = {"ones", "ones"},
                                 .from_unsigned = "from_unsigned",
                                 .has_float64 = false};

// Each side has buffers of its own, so the next tile arrives and the last leaves during this one.
constexpr std::string_view kRun = R"(constexpr u32 kLanes = {}, kSides = {}, kOperands = {};
constexpr u32 kTables = {}, kPlanes = kTables + {} * kLanes, kMasks = kPlanes + {} * kLanes;
constexpr u32 kFirstSide = kMasks + {} * kLanes / 8, kSideBytes = {} * kLanes;
INLINE u32 plane(u32 i) {{ return kPlanes + i * 4 * kLanes; }}
INLINE u32 mask(u32 i) {{ return kMasks + i * kLanes / 8; }}

{}{}INLINE u32 run(u64 plan, u64 given, u64 part, u64 parts) {{
  const Head head = read_head(plan);
  const Operand operands[kOperands] = {{{}}};
  const u64 uniforms = given + 8 * head.uniforms;
  const i32 n = (i32)head.lanes;
  u32 faults = 0;
{}  for (i32 turn = 0; turn < (i32)kSides; ++turn) {{
    SetFlag<HardEvent::V_MTE2>(turn);
    SetFlag<HardEvent::MTE3_V>(turn);
  }}
  for (u64 t = head.tiles * part / parts, end = head.tiles * (part + 1) / parts; t < end; ++t) {{
    const i32 turn = (i32)(t % kSides);
    const u32 side = kFirstSide + turn * kSideBytes;
    u64 starts[kOperands];
    const Tile tile = find_tile<kOperands>(plan, head, operands, t, starts);
    WaitFlag<HardEvent::V_MTE2>(turn);
{}    pass<HardEvent::MTE2_V>(turn);
    WaitFlag<HardEvent::MTE3_V>(turn);
{}    SetFlag<HardEvent::V_MTE2>(turn);
    pass<HardEvent::V_MTE3>(turn);
{}    SetFlag<HardEvent::MTE3_V>(turn);
  }}
  for (i32 turn = 0; turn < (i32)kSides; ++turn) {{
    WaitFlag<HardEvent::V_MTE2>(turn);
    WaitFlag<HardEvent::MTE3_V>(turn);
  }}
  PipeBarrier<PIPE_ALL>();
  return status_of(plan, faults);
}}
)";

/// The calls for one tile. A value gives up its place after its last use.
class TileCode {
 public:
  TileCode(const ir::Program& program, const Variant& variant, const Chip& chip)
      : operands(vectors, variant), program_(program), values_(program.nodes.size()) {
    std::vector<std::size_t> last_use(values_.size());
    for (std::size_t id = 0; id < values_.size(); ++id) {
      for (const ir::Id argument : program.nodes[id].arguments()) last_use[argument] = id;
    }
    const std::size_t inputs = variant.access.size() - program.results.size();
    for (std::size_t id = 0; id < values_.size(); ++id) {
      const ir::Node& node = program.nodes[id];
      values_[id] = compute(node, chip);
      for (std::size_t i = 0; i < program.results.size(); ++i) {
        if (program.results[i] == id) operands.write(inputs + i, node.dtype, values_[id]);
      }
      for (const ir::Id argument : node.arguments()) {
        if (last_use[argument] == id) values_[argument] = {};
      }
      if (last_use[id] == 0) values_[id] = {};
    }
    is_slow_ = is_slow_ || std::ranges::count(variant.access, Access::Index) != 0;
  }

  /// One, if there is no room for two.
  int sides(const Chip& chip) const { return most_lanes(chip, 2) != 0 ? 2 : 1; }

  Fit fit(const Chip& chip, bool must_fit) const {
    const std::int64_t lanes = most_lanes(chip, sides(chip));
    if (lanes != 0 || !must_fit) return {lanes, is_slow_};
    refuse(ErrorKind::Value,
           "it needs {} bytes of a vector core's buffer, past the {} of {}; split the formula, or "
           "make its strided operands contiguous",
           kKeptBytes + bits_per_lane(1) * kLeastLanes / 8, chip.buffer_bytes, chip.architecture);
  }

  Vectors vectors;
  Operands operands;

 private:
  std::int64_t bits_per_lane(int count) const {
    return 8 * (operands.table_bytes + 4 * vectors.planes() + count * operands.side_bytes) +
           vectors.masks();
  }
  std::int64_t most_lanes(const Chip& chip, int count) const {
    const std::int64_t lanes = 8 * (chip.buffer_bytes - kKeptBytes) / bits_per_lane(count);
    return std::min(kMostLanes, lanes / kLeastLanes * kLeastLanes);
  }

  Lanes compute(const ir::Node& node, const Chip& chip) {
    if (node.primitive == ir::Primitive::Input) return operands.read(node.bits, node.dtype);
    if (node.primitive == ir::Primitive::Flag) {
      const Reg mask = vectors.stored(values_[node.args[0]].low);
      on_scalar_unit(
          fmt::format("if (next_set(tile, {}, 0) != ~0u) faults |= {};", mask->name, node.bits));
      return values_[node.args[1]];
    }
    if (node.primitive == ir::Primitive::Call) {
      is_slow_ = is_slow_ || program_.routines[node.bits].loops();
      return by_lane(node, vectors.stored(values_[node.args[0]].low));
    }
    if (std::optional<Lanes> made = vectorise(vectors, chip, program_, node, values_)) return *made;
    is_slow_ = true;
    return by_lane(node, nullptr);
  }

  void on_scalar_unit(const std::string& statement) {
    vectors.line("pass<HardEvent::V_S>();");
    vectors.line(statement);
    vectors.line("pass<HardEvent::S_V>();");
  }

  /// In planes, whatever it is. One of 32 bits is its own high half.
  Lanes in_planes(const Lanes& value) {
    const Reg low = value.low->is_mask
                        ? vectors.select(value.low, Vectors::constant(1), Vectors::constant(0))
                        : vectors.stored(value.low);
    return {low, value.high ? vectors.stored(value.high) : low};
  }

  /// With a mask it is a Call, and the other lanes have its second argument.
  Lanes by_lane(const ir::Node& node, const Reg& mask) {
    std::vector<Lanes> held;
    std::string body;
    for (const ir::Id id : std::set<ir::Id>(node.arguments().begin(), node.arguments().end())) {
      const std::string_view type = c::value_type(program_.nodes[id].dtype);
      if (mask && id == node.args[0]) {
        body += fmt::format("const bool v{} = true; ", id);
        continue;
      }
      const Lanes& planes = held.emplace_back(in_planes(values_[id]));
      body += fmt::format("const {} v{} = get<{}>({}, {}, lane); ", type, id, type,
                          planes.low->name, planes.high->name);
    }
    const Lanes otherwise = mask ? in_planes(values_[node.args[1]]) : Lanes{};
    const auto start = [&](const Reg& plane) {
      return plane ? vectors.call("v_copy<32>", {plane}) : vectors.fresh();
    };
    const Lanes made{start(otherwise.low),
                     itemsize(node.dtype) == 8 ? start(otherwise.high) : nullptr};
    on_scalar_unit(
        fmt::format("{} {{ {}put<{}>({}, {}, lane, {}); }}",
                    mask ? fmt::format("EACH_SET(lane, {})", mask->name) : "EACH_LANE(lane)", body,
                    c::value_type(node.dtype), made.low->name, made.high ? made.high->name : "0",
                    c::print_value(program_, node, kScalarUnit)));
    return node.dtype == DType::Bool ? Lanes{vectors.nonzero(made.low)} : made;
  }

  const ir::Program& program_;
  std::vector<Lanes> values_;
  bool is_slow_ = false;
};

void check_dtypes(const ir::Program& program) {
  if (program.has(ir::Primitive::Load))
    refuse(ErrorKind::Type, "Ascend has no lookups in a table; index it outside the formula");
  if (const std::optional<DType> lacking = lacking_dtype(program))
    refuse(ErrorKind::Type, "Ascend has no {}; use a narrower dtype", *lacking);
}

bool computes_in_float64(const ir::Program& program) {
  return std::ranges::count(program.nodes, DType::Float64, &ir::Node::dtype) != 0 ||
         std::ranges::any_of(program.routines, computes_in_float64);
}

}  // namespace

std::optional<DType> lacking_dtype(const ir::Program& program) {
  const std::vector<DType> dtypes = program.operand_dtypes();
  const auto found = std::ranges::find(dtypes, DType::Float64, part_dtype);
  return found != dtypes.end() ? std::optional(*found) : std::nullopt;
}

Fit fit_routine(const ir::Program& program, const Variant& variant, const Chip& chip,
                bool must_fit) {
  check_dtypes(program);
  return TileCode(program, variant, chip).fit(chip, must_fit);
}

Routine emit_routine(const ir::Program& program, const Variant& variant, const Chip& chip) {
  check_dtypes(program);
  const TileCode code(program, variant, chip);
  const Operands& moved = code.operands;
  const Fit fit = code.fit(chip, true);
  std::string operands;
  for (std::size_t k = 0; k < variant.access.size(); ++k) {
    operands += fmt::format("\n      read_operand(plan, given, {}, {}),", k,
                            variant.access[k] == Access::Index ? "true" : "false");
  }
  return {fmt::format(kRun, fit.lanes, code.sides(chip), variant.access.size(), kKeptBytes,
                      moved.table_bytes, 4 * code.vectors.planes(), code.vectors.masks(),
                      moved.side_bytes, computes_in_float64(program) ? kSoftFloat : "",
                      c::print_routines(program, kScalarUnit), operands, moved.setup, moved.loads,
                      code.vectors.code(), moved.stores),
          fit};
}

std::string emit_prelude(const Chip& chip) {
  constexpr std::string_view kPlainModes = "#define EXACT_DIV Div\n#define EXACT_SQRT Sqrt\n";
  constexpr std::string_view kExactModes = R"(
static constexpr DivConfig kExactDiv = {DivAlgo::PRECISION_0ULP_FTZ_FALSE};
static constexpr SqrtConfig kExactSqrt = {SqrtAlgo::PRECISION_0ULP_FTZ_FALSE};
#define EXACT_DIV (Div<float, kExactDiv>)
#define EXACT_SQRT (Sqrt<float, kExactSqrt>)
)";
  return fmt::format(
      "{}typedef {} Gap;\nconstexpr u32 kBufferBytes = {};\nconstexpr i64 kMostGap = {};\n"
      "constexpr bool kOverlappingLoads = {};\n{}{}{}{}{}\n",
      kOpening, chip.gap_type, chip.buffer_bytes, chip.most_gap,
      chip.overlapping_loads ? "true" : "false", chip.precision_modes ? kExactModes : kPlainModes,
      kMemory, kVectorCalls, kScalarCalls, kWalk);
}

std::string emit_kernel(const Routine& routine, const Chip& chip) {
  return fmt::format(R"({}{}}}  // namespace lanewise

extern "C" __global__ __vector__ void {}(GM_ADDR words) {{
  using namespace lanewise;
  start();
  const u64 plan = (u64)words;
  const u64 given = plan + 8 * word(plan, 0);
  const u32 status = run(plan, given, GetBlockIdx(), GetBlockNum());
  report(word(given, 0), status);
  finish();
}}
)",
                     emit_prelude(chip), routine.text, kKernelSymbol);
}

}  // namespace lanewise::codegen::ascend
