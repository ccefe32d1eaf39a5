// The emitted source on the model of a vector core, for each family.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <set>

#include "../cpp/random_call.hpp"
#include "backends/ascend/schedule.hpp"
#include "base/text.hpp"
#include "codegen/ascend/emitter.hpp"
#include "ir/printer.hpp"
#include "model/model.hpp"

namespace lanewise::backends::ascend {
namespace {

using codegen::ascend::Chip;
using codegen::ascend::kChips;
using testing::HasSubstr;
using trial::Style;
using Arrays = std::vector<std::span<char>>;

/// A source on the model.
class Modelled {
 public:
  Modelled(const std::string& source, const Chip& chip) : binary_(compiled(source, chip)) {}

  /// Returns the rule that it broke. It may touch its words and the arrays.
  std::string run(std::vector<std::uint64_t> words, Arrays arrays, int blocks) const {
    arrays.emplace_back(reinterpret_cast<char*>(words.data()), 8 * words.size());
    const auto is_memory = [&](const void* start, std::size_t bytes) {
      return std::ranges::any_of(arrays, [&](std::span<char> array) {
        const std::size_t offset = reinterpret_cast<std::uintptr_t>(start) -
                                   reinterpret_cast<std::uintptr_t>(array.data());
        return offset <= array.size() && bytes <= array.size() - offset;
      });
    };
    std::string broken = binary_ ? "" : "it does not compile";
    for (int block = 0; block < blocks && broken.empty(); ++block)
      broken = binary_.run(binary_.find(codegen::ascend::kKernelSymbol), words.data(), block,
                           blocks, is_memory);
    return broken;
  }

 private:
  static std::string compiled(const std::string& source, const Chip& chip) {
    const ascend_model::Compiled made = ascend_model::compile(source, chip.architecture);
    EXPECT_EQ(made.log.substr(0, 2000), "");
    return made.binary;
  }

  ascend_model::Binary binary_;
};

std::vector<std::uint64_t> words_of(const Schedule& schedule, const std::vector<char*>& data) {
  std::vector<std::uint64_t> words;
  schedule.append_to(words);
  words.push_back(0);
  for (const char* each : data) words.push_back(reinterpret_cast<std::uintptr_t>(each));
  return words;
}

plan::Choice choice_for(const plan::Iteration& iteration, const plan::TargetInfo& target,
                        bool prefer_block) {
  return choose_addressing(iteration, target, prefer_block, [](std::size_t) { return ""; });
}

/// A loop over the exponents of an emulated float64 would take a minute.
ir::Program supported_program(Random& random) {
  const auto is_endless = [](const ir::Program& routine) {
    return routine.loops() &&
           std::ranges::count(routine.nodes, DType::Float64, &ir::Node::dtype) != 0;
  };
  for (;;) {
    ir::Program made = random_program(random);
    if (!codegen::ascend::lacking_dtype(made) && std::ranges::none_of(made.routines, is_endless))
      return made;
  }
}

class ModelTrial : trial::RandomCall<Access> {
 public:
  ModelTrial(Random& random, Style style, ir::Program program)
      : RandomCall(random, style, std::move(program)) {}

  Variant run(const Chip& chip) {
    const plan::Choice choice =
        choice_for(iteration_, plan::info(chip.target), style_ == Style::Preferred);
    const std::vector<Variant> variants = choose_variants(iteration_, choice, fixed());
    const Variant& other = variants[random_.one_in(4) ? random_.bits() % variants.size() : 0];
    const Variant& variant =
        fit_routine(program_, other, chip, false).lanes != 0 ? other : variants[0];
    SCOPED_TRACE(variant.spell() + " on " + tuple_text(shape_) + "\n" + print(program_));
    const codegen::ascend::Routine routine = emit_routine(program_, variant, chip);
    const Modelled kernel(emit_kernel(routine, chip), chip);
    for (const std::int64_t lanes : {routine.fit.lanes, codegen::ascend::kLeastLanes})
      check(kernel, Schedule(iteration_, choice, variant, lanes, 2));
    return variant;
  }

 private:
  void check(const Modelled& kernel, const Schedule& schedule) {
    std::vector<std::vector<char>> memory(operands_.size());
    std::vector<char*> data(operands_.size());
    for (std::size_t k = 0; k < data.size(); ++k) {
      if (operands_[k].fixed == Access::Index) continue;
      fill(operands_[k], /*is_aligned=*/false);
      memory[k] = operands_[k].bytes;
      data[k] = memory[k].data() + operands_[k].first;
    }
    ASSERT_EQ(kernel.run(words_of(schedule, data), {memory.begin(), memory.end()}, 2), "");
    expect(memory);
  }
};

class AscendKernels : public testing::TestWithParam<std::size_t> {
 protected:
  static const Chip& chip() { return kChips[GetParam()]; }

  /// What the model says of a kernel with these statements. `words` has room for 512 bytes.
  static std::vector<std::string> verdicts(const std::vector<std::string>& bodies) {
    std::string cases;
    for (std::size_t i = 0; i < bodies.size(); ++i)
      cases += fmt::format("case {}: {{ {}; break; }}\n", i, bodies[i]);
    const Modelled kernel(fmt::format(R"({}}} extern "C" __global__ void {}(GM_ADDR given) {{
      using namespace lanewise; start(); const u64 words = (u64)given; switch (word(words, 0)) {{ {} }} finish(); }})",
                                      emit_prelude(chip()), codegen::ascend::kKernelSymbol, cases),
                          chip());
    std::vector<std::string> found;
    found.reserve(bodies.size());
    for (std::size_t i = 0; i < bodies.size(); ++i)
      found.push_back(kernel.run(std::vector<std::uint64_t>(64, i), {}, 1));
    return found;
  }
};
INSTANTIATE_TEST_SUITE_P(Chips, AscendKernels, testing::Range<std::size_t>(0, kChips.size()));

TEST_P(AscendKernels, AgreeWithTheInterpreter) {
  std::set<Access> accesses;
  std::set<bool> blocks;
  for (int seed = 0; seed < sweep_size(18); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(2 * seed + static_cast<int>(GetParam()));
    const Variant variant =
        ModelTrial(random, static_cast<Style>(seed % static_cast<int>(Style::Count)),
                   supported_program(random))
            .run(chip());
    accesses.insert(variant.access.begin(), variant.access.end());
    blocks.insert(variant.block);
    if (HasFailure()) return;
  }
  EXPECT_THAT(accesses, testing::IsSupersetOf({Access::Contiguous, Access::Gathered,
                                               Access::Strided, Access::Single}));
  EXPECT_EQ(blocks.size(), 2);
}

/// Each primitive on three float64, which come and go as their bits.
ir::Program in_float64() {
  ir::Builder builder;
  const auto input = [&](std::uint64_t i) {
    return ir::Value(builder, builder.leaf(ir::Primitive::Input, DType::UInt64, i));
  };
  const ir::Value whole = input(0);
  // Random bits are mostly huge or tiny, so half are brought near 1.
  const auto number = [](ir::Value bits) {
    const ir::Value near =
        (bits & bits.constant_bits(0x81ff'ffff'ffff'ffff)) + bits.constant_bits(0x3fULL << 56U);
    const ir::Value own =
        bitcast(select(equal(bits & bits.constant(1), 0), near, bits), DType::Float64);
    return select(bits < 4,
                  cast(bits, DType::Float64) / cast(bits & bits.constant(1), DType::Float64), own);
  };
  const ir::Value a = number(whole);
  const ir::Value b = number(input(1));
  const ir::Value c = number(input(2));
  std::vector<ir::Id> results;
  for (const ir::Value x :
       {a + b, a - c, a * b, a / b, sqrt(a), fma(a, b, c), fma(a, b, -(a * b)), floor(a), ceil(b),
        trunc(c), round(a), cast(whole, DType::Float64),
        cast(cast(b, DType::Float32), DType::Float64), select(a < b, abs(a), select(b <= c, b, c))})
    results.push_back(select(equal(x, x), bitcast(x, DType::UInt64), whole.constant(7)).id());
  for (const DType to : {DType::Int32, DType::Int64, DType::UInt64})
    results.push_back(cast(a * c, to).id());
  return std::move(builder).finish(results);
}

TEST(AscendScalarUnit, ComputesInFloat64AsTheInterpreterDoes) {
  for (int seed = 0; seed < sweep_size(2, 10); ++seed) {
    Random random(seed);
    ModelTrial(random, Style::Dense, in_float64()).run(kChips[0]);
  }
}

TEST_P(AscendKernels, AreHeldToTheRulesOfTheDevice) {
  const auto load = [](std::string_view parameters) {
    return fmt::format(
        "DataCopyPad(at<u8>(0), far<u8>(words + 256), DataCopyExtParams{{{}, 0, 0}}, {})",
        parameters, "{}");
  };
  const bool is_a5 = chip().target == Target::AscendA5;
  const std::vector<std::pair<std::string, std::string>> cases{
      {load("2, 64, 0") + "; pass<HardEvent::MTE2_V>(); v_abs(256, 0, 8)", ""},
      {load("2, 64, 0") + "; v_abs(256, 0, 8)", "V reads the buffer before it has waited for MTE2"},
      {"v_abs(256, 0, 8); " + load("1, 64, 0"),
       "MTE2 writes the buffer before it has waited for V"},
      {"v_abs(256, 0, 8); get<u32>(256, 0, 0)", "S reads the buffer before it has waited for V"},
      {"v_abs(kBufferBytes - 32, 0, 16)", "the Unified Buffer overflows"},
      {"v_abs(260, 0, 8)", "a place in the buffer is not aligned to 32 bytes"},
      {load("4096, 1, 0"), "a copy has too many rows, or none"},
      {load("2, 64, (Gap)-64"), is_a5 ? "" : "a copy's gap is outside the range of this target"},
      {load("2, 64, (Gap)-65"), "a copy's gap is outside the range of this target"},
      {load("1, 257, 0"), "a copy reaches outside the device's memory"},
      {"v_add<bfloat16_t>(256, 0, 0, 16)", "a vector call does not support its dtype"},
      {"v_add<i64>(256, 0, 0, 16)", "a vector call does not support its dtype"},
      {"ShiftLeft(at<i32>(256), at<i32>(0), 1, 8)", "a vector call does not support its dtype"},
      {"CreateVecIndex(at<i32>(0), 0, 8)", is_a5 ? "" : "CreateVecIndex needs a TPipe"},
      {"v_fill<32>(0, 0, 16384); v_gather<u32>(65536, 0, 0, 0, 16384)",
       is_a5 ? "" : "a gather's repeats are cut to 8 bits"},
      {"v_abs(256, 0, 8); return", "the kernel ends with no barrier on all pipes"},
      {"WaitFlag<HardEvent::V_S>(0)", "a flag that is not set is waited for"},
      {"SetFlag<HardEvent::V_S>(0)", "the kernel ends with a flag set"},
      {"far<u64>(words).SetValue(16, 1)", "the kernel ends with a write in its cache"},
  };
  std::vector<std::string> bodies;
  std::vector<std::string> wanted;
  for (const auto& [body, verdict] : cases) {
    bodies.push_back(body);
    wanted.push_back(verdict);
  }
  EXPECT_THAT(verdicts(bodies), testing::ElementsAreArray(wanted));
}

ir::Program sum_of(std::uint64_t inputs, DType dtype = DType::Float32) {
  ir::Builder builder;
  ir::Value sum(builder, builder.leaf(ir::Primitive::Input, dtype, 0));
  for (std::uint64_t i = 1; i < inputs; ++i)
    sum = sum + ir::Value(builder, builder.leaf(ir::Primitive::Input, dtype, i));
  const std::vector results{sum.id()};
  return std::move(builder).finish(results);
}

TEST_P(AscendKernels, NeedTheBroadcastGuardOnA2AndA3) {
  constexpr std::int64_t kSide = 128;
  const std::vector<plan::Layout> layouts{
      {{kSide, 1}, {4, 4}, 4}, {{1, kSide}, {4, 4}, 4}, {{kSide, kSide}, {4 * kSide, 4}, 4}};
  const plan::Iteration iteration = plan::make_iteration({kSide, kSide}, layouts, 2);
  std::vector<float> steps(kSide);
  std::iota(steps.begin(), steps.end(), 0.0F);
  const auto add = [&](const plan::TargetInfo& target) {
    const plan::Choice choice = choice_for(iteration, target, /*prefer_block=*/true);
    const Variant variant =
        choose_variants(iteration, choice, std::vector(3, Access::Strided)).front();
    const codegen::ascend::Routine routine = emit_routine(sum_of(2), variant, chip());
    std::vector<float> sums(kSide * kSide);
    const Arrays arrays{{reinterpret_cast<char*>(steps.data()), 4 * kSide},
                        {reinterpret_cast<char*>(sums.data()), 4 * sums.size()}};
    const Schedule schedule(iteration, choice, variant, routine.fit.lanes, 2);
    const std::string broken =
        Modelled(emit_kernel(routine, chip()), chip())
            .run(words_of(schedule, {arrays[0].data(), arrays[0].data(), arrays[1].data()}), arrays,
                 2);
    for (std::size_t i = 0; i < sums.size() && broken.empty(); ++i)
      EXPECT_EQ(sums[i], steps[i / kSide] + steps[i % kSide]);
    return fmt::format("{}: {}", name(choice.addressing), broken);
  };
  plan::TargetInfo target = plan::info(chip().target);
  const bool is_a5 = chip().target == Target::AscendA5;
  EXPECT_EQ(add(target), is_a5 ? "block: " : "linear: ");
  if (is_a5) return;
  target.block.zero_stride = true;
  EXPECT_EQ(add(target), "block: a copy's gap is outside the range of this target");
}

/// It gives a / b and the root of a.
std::string rounding_kernel(const Chip& chip) {
  ir::Builder builder;
  const ir::Value a(builder, builder.leaf(ir::Primitive::Input, DType::Float32, 0));
  const ir::Value b(builder, builder.leaf(ir::Primitive::Input, DType::Float32, 1));
  const std::vector results{(a / b).id(), sqrt(a).id()};
  return emit_kernel(
      emit_routine(std::move(builder).finish(results), {std::vector(4, Access::Contiguous)}, chip),
      chip);
}

/// Each pair of numbers at the edges, and then random pairs: any, with a subnormal quotient, and
/// with a quotient halfway between two subnormals.
std::array<std::vector<float>, 2> hard_pairs() {
  std::vector<float> edges;
  for (const std::uint32_t bits : {0x0U, 0x3U, 0x7fffffU, 0x17800000U, 0x1f800000U, 0x3f800000U,
                                   0x40400000U, 0x407fffffU, 0x7e800000U, 0x7f7fffffU}) {
    for (const std::uint32_t near : {bits - 1, bits, bits + 1, bits | 1U << 31U})
      edges.push_back(std::bit_cast<float>(near));
  }
  std::array<std::vector<float>, 2> pairs;
  const auto add = [&](float a, float b) {
    pairs[0].push_back(a);
    pairs[1].push_back(b);
  };
  for (const float a : edges) {
    for (const float b : edges) add(a, b);
  }
  Random random(0);
  const auto any = [&] { return std::bit_cast<float>(static_cast<std::uint32_t>(random.bits())); };
  for (int i = 0; i < 300 * sweep_size(20); ++i) {
    const float b = any();
    const auto few = static_cast<float>(random.bits() % 2048);
    add(any(), b);
    add(static_cast<float>(std::ldexp(double{b} * few * 4097.3, -149)), b);
    add(0x1p-100F * (2 * few + 1) * 3, 0x1p50F * 3);
  }
  return pairs;
}

TEST_P(AscendKernels, RoundQuotientsAndRootsThatTheVectorUnitDoesNot) {
  auto [a, b] = hard_pairs();
  std::vector<float> quotients(a.size());
  std::vector<float> roots(a.size());
  const plan::Dims shape{std::ssize(a)};
  const std::vector<plan::Layout> layouts(4, {shape, {4}, 4});
  const plan::Iteration iteration = plan::make_iteration(shape, layouts, 2);
  const Schedule schedule(iteration, choice_for(iteration, plan::info(chip().target), false),
                          {std::vector(4, Access::Contiguous)}, 1024, 1);
  Arrays arrays;
  std::vector<char*> data;
  for (std::vector<float>* each : {&a, &b, &quotients, &roots})
    data.push_back(arrays.emplace_back(reinterpret_cast<char*>(each->data()), 4 * a.size()).data());
  ASSERT_EQ(Modelled(rounding_kernel(chip()), chip()).run(words_of(schedule, data), arrays, 1), "");
  const auto bits = [](float x) { return std::isnan(x) ? ~0U : std::bit_cast<std::uint32_t>(x); };
  for (std::size_t i = 0; i < a.size(); ++i) {
    ASSERT_EQ(bits(quotients[i]), bits(a[i] / b[i])) << std::hexfloat << a[i] << " / " << b[i];
    ASSERT_EQ(bits(roots[i]), bits(std::sqrt(a[i]))) << std::hexfloat << a[i];
  }
}

TEST_P(AscendKernels, RoundRootsOnTheScalarUnit) {
  // A wrong root of a square breaks a rule, so that it shows in the verdict.
  const auto check = [](std::string_view root) {
    return fmt::format(
        R"(for (u64 n = 1; n < 400; ++n) for (float scale = 0x1p-74f; scale < 0x1p55f; scale *= 0x1p32f) {{
      const float x = (float)(i64)(n * n) * scale * scale;
      if ({} != (float)(i64)n * scale) v_abs(260, 0, 8);
    }})",
        root);
  };
  const std::string wrong = "a place in the buffer is not aligned to 32 bytes";
  EXPECT_THAT(verdicts({check("s_sqrt(x)"), check("(lend(x), v_sqrt(0, 32, 1), lent())")}),
              testing::ElementsAre("", chip().precision_modes ? "" : wrong));
}

TEST_P(AscendKernels, FitTheirTilesToTheBuffer) {
  const auto routine = [](std::uint64_t inputs, Access access, DType dtype = DType::Float32) {
    return emit_routine(sum_of(inputs, dtype), {std::vector(inputs + 1, access)}, chip());
  };
  // Two sides of three buffers, and one temporary at most.
  EXPECT_GE(routine(2, Access::Contiguous).fit.lanes,
            std::min<std::int64_t>(8192, chip().buffer_bytes / 28 - 256));
  EXPECT_THAT(routine(30, Access::Contiguous).text, testing::Not(HasSubstr("plane(2)")));
  EXPECT_THAT(routine(2, Access::Strided).text, HasSubstr("kSides = 2"));
  EXPECT_THAT(routine(16, Access::Strided).text, HasSubstr("kSides = 1"));
  EXPECT_THAT([&] { routine(40, Access::Strided); },
              testing::ThrowsMessage<Error>(HasSubstr("of a vector core's buffer")));
  EXPECT_THAT([&] { routine(2, Access::Contiguous, DType::Float64); },
              testing::ThrowsMessage<Error>(HasSubstr("Ascend has no float64")));
  EXPECT_FALSE(routine(2, Access::Gathered, DType::Int64).fit.is_slow);
}

}  // namespace
}  // namespace lanewise::backends::ascend
