// Random programs on random layouts, held to the interpreter. Under the fake driver, the emitted
// source runs on the host with ASan, and each array ends where its allocation does.

#include <set>

#include "../cpp/random_rows.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/cuda/launch.hpp"
#include "base/text.hpp"
#include "ir/canonical.hpp"
#include "ir/printer.hpp"
#include "runtime/handles.hpp"

namespace lanewise::backends::cuda {
namespace {

using codegen::cuda::Walk;
using trial::Style;

class Trial : trial::RandomCall<Access> {
 public:
  Trial(Random& random, Style style, runtime::cuda::Device& device)
      : RandomCall(random, style, random_program(random)), device_(device) {}

  /// Returns the walk that was taken.
  Walk run() {
    plan::Choice choice =
        choose_addressing(iteration_, plan::info(Target::Cuda), style_ == Style::Preferred,
                          [](std::size_t) { return ""; });
    if (random_.one_in(5)) choice.index_bits = 64;
    const Work work{program_, iteration_, choice, fixed()};
    Schedule schedule(work, choose_variant(work, device_.architecture(), false));
    if (schedule.variant.wide) schedule.grid = std::min(schedule.grid, 2U);
    const std::array source{store::CudaSource{&program_, ir::digest(program_), schedule.variant}};
    const runtime::cuda::Kernel& kernel = *find_kernel(device_, source).kernel;
    for (const bool is_aligned : {true, false}) {
      SCOPED_TRACE(schedule.variant.spell() + " on " + tuple_text(shape_) + "\n" + print(program_));
      check(schedule, kernel, is_aligned);
    }
    return schedule.variant.walk;
  }

 private:
  char* upload(Mirror& operand, runtime::Memory& memory, bool is_aligned) {
    fill(operand, is_aligned);
    memory = allocate(device_, operand.bytes.size(), runtime::MemoryKind::Device);
    EXPECT_EQ(device_.copy(stream(), memory.get(), operand.bytes.data(), operand.bytes.size()),
              Status::Ok);
    return static_cast<char*>(memory.get()) + operand.first;
  }

  void check(const Schedule& schedule, const runtime::cuda::Kernel& kernel, bool is_aligned) {
    std::vector<char*> data(operands_.size());
    std::vector<runtime::Memory> memory(operands_.size());
    for (std::size_t k = 0; k < data.size(); ++k) {
      if (operands_[k].fixed != Access::Index)
        data[k] = upload(operands_[k], memory[k], is_aligned);
    }
    ASSERT_EQ(
        launch(device_, stream(), schedule, kernel, {}, {data.data(), nullptr, false}, nullptr),
        Status::Ok);
    std::vector<std::vector<char>> results(operands_.size());
    for (std::size_t k = inputs_; k < operands_.size(); ++k) {
      results[k].resize(operands_[k].bytes.size());
      ASSERT_EQ(device_.copy(stream(), results[k].data(), memory[k].get(), results[k].size()),
                Status::Ok);
    }
    ASSERT_EQ(device_.synchronize_stream(stream(), runtime::kForever), Status::Ok);
    expect(results);
  }

  StreamHandle stream() const { return device_.default_stream(); }

  runtime::cuda::Device& device_;
};

TEST(CudaKernels, AgreeWithTheInterpreter) {
  runtime::cuda::Device& device = runtime::cuda::Device::open(0);
  std::set<Walk> walks;
  for (int seed = 0; seed < sweep_size(24); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    walks.insert(
        Trial(random, static_cast<Style>(seed % static_cast<int>(Style::Count)), device).run());
    if (HasFailure()) return;
  }
  EXPECT_EQ(walks.size(),
            device.architecture() == codegen::cuda::kArchitectureWithTensorMaps ? 5 : 4);
}

TEST(CudaKernels, ReduceAsTheInterpreterDoes) {
  const std::string ways =
      trial::hold_rows_to_the_interpreter({Target::Cuda, 0}, sweep_size(10, 2));
  for (const char* way : {"along rows", "across rows", "held in registers", "chunks"})
    EXPECT_THAT(ways, testing::HasSubstr(way));
}

TEST(CudaKernels, DivideByMultiplying) {
  Random random(1);
  for (int i = 0; i < 20'000; ++i) {
    const bool wide = i % 2 == 0;
    const std::uint64_t most = (std::uint64_t{1} << (wide ? 56U : 31U)) - 1;
    const std::uint64_t size = 1 + ((random.bits() & most) >> random.between(0, wide ? 56 : 31));
    const codegen::cuda::Divisor divisor(size, wide);
    for (const std::uint64_t n : {most, most / size * size, size - 1, random.bits() & most}) {
      const auto high =
          static_cast<std::uint64_t>(__uint128_t{n} * divisor.multiplier >> (wide ? 64 : 32));
      ASSERT_EQ((high + n) >> divisor.shift, n / size) << n << " by " << size;
      ASSERT_TRUE(wide || (high + n) >> 32U == 0);
    }
  }
}

}  // namespace
}  // namespace lanewise::backends::cuda
