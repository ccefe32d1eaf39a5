// Random programs over the primitives, compiled for each instruction set that runs here and held
// to the interpreter, at every length to 70, with a guard page at one end or the other.
#include <cmath>
#include <cstring>

#include "backends/cpu/kernel.hpp"
#include "base/fork.hpp"
#include "base/text.hpp"
#include "codegen/llvm/compiler.hpp"
#include "codegen/llvm/emitter.hpp"
#include "guarded.hpp"
#include "ir/interpreter.hpp"
#include "ir/printer.hpp"
#include "random_program.hpp"
#include "runtime/cpu/buffer_pool.hpp"
#include "store/cpu_entry.hpp"
#include "support.hpp"

namespace lanewise::codegen::llvm {
namespace {

class Trial {
 public:
  Trial(Random& random, const Isa& isa) : random_(random), program_(random_program(random)) {
    for (const ir::Node& node : program_.nodes) {
      if (node.primitive == ir::Primitive::Input) dtypes_.push_back(node.dtype);
    }
    inputs_ = dtypes_.size();
    for (const ir::Id result : program_.results) dtypes_.push_back(program_.nodes[result].dtype);
    std::vector<Access> access;
    for (std::size_t k = 0; k < dtypes_.size(); ++k) {
      const auto choice = random.pick<std::size_t>({0, 0, 0, k < inputs_ ? 1U : 0U, 2, 3});
      access.push_back(static_cast<Access>(choice));
      strides_.insert(strides_.end(),
                      {std::array{1L, 0L, -1L, 3L}[choice] * itemsize(dtypes_[k]), 0});
    }
    strides_.resize(3 * dtypes_.size(), codegen::llvm::kPrefetchBytes);
    const std::lock_guard lock(mutex(Lock::Compiler));
    kernel_ = std::make_unique<backends::cpu::Kernel>(store::compile(program_, access, isa));
  }

  void check(std::int64_t length, std::uint64_t flags) {
    const bool at_end = random_.one_in(2);
    for (std::size_t k = 0; k < dtypes_.size(); ++k) {
      const std::int64_t reach = (length - 1) * strides_[2 * k];
      const std::int64_t last = GuardedPages::kPage - itemsize(dtypes_[k]) - std::max(reach, 0L);
      data_[k] = pages_[k].begin() + (at_end ? last : std::max(-reach, 0L));
      for (std::int64_t i = 0; i < length; ++i) write_random(k, i);
    }
    const auto workspace =
        runtime::cpu::make_buffer(static_cast<std::size_t>(kernel_->workspace_bytes));
    kernel_->function(data_.data(), strides_.data(), nullptr, length, 1, flags, workspace.get());

    std::vector<std::uint64_t> inputs(2 * inputs_);
    std::vector<std::uint64_t> values(program_.nodes.size());
    for (std::int64_t i = 0; i < length; ++i) {
      for (std::size_t k = 0; k < inputs.size(); ++k) inputs[k] = read(k % inputs_, i, k / inputs_);
      ir::interpret(program_, inputs, {}, values);
      for (std::size_t k = inputs_; k < dtypes_.size(); ++k) check_element(k, i, values);
      ASSERT_FALSE(testing::Test::HasFailure()) << i << " of " << length << " in\n"
                                                << print(program_);
    }
  }

 private:
  void check_element(std::size_t k, std::int64_t i, std::span<const std::uint64_t> values) const {
    const ir::Id result = program_.results[k - inputs_];
    const DType dtype = part_dtype(dtypes_[k]);
    const auto is_nan = [&](std::uint64_t bits) {
      return is_float(dtype) && !is_float8(dtype) && std::isnan(ir::to_double(bits, dtype));
    };
    for (std::size_t part = 0; part < parts(k); ++part) {
      const std::uint64_t expected = values[part == 0 ? result : program_.nodes[result].args[1]];
      if (is_nan(expected) && is_nan(read(k, i, part))) continue;
      EXPECT_EQ(read(k, i, part), expected);
    }
  }

  std::size_t parts(std::size_t k) const { return is_complex(dtypes_[k]) ? 2 : 1; }
  std::size_t size(std::size_t k) const {
    return static_cast<std::size_t>(itemsize(part_dtype(dtypes_[k])));
  }
  void write_random(std::size_t k, std::int64_t i) {
    for (std::size_t part = 0; part < parts(k); ++part) {
      const std::uint64_t bits = random_bits(random_, part_dtype(dtypes_[k]));
      std::memcpy(data_[k] + i * strides_[2 * k] + part * size(k), &bits, size(k));
    }
  }
  std::uint64_t read(std::size_t k, std::int64_t i, std::size_t part) const {
    std::uint64_t bits = 0;
    if (part < parts(k))
      std::memcpy(&bits, data_[k] + i * strides_[2 * k] + part * size(k), size(k));
    return bits;
  }

  Random& random_;
  ir::Program program_;
  std::size_t inputs_ = 0;
  std::vector<DType> dtypes_;
  std::vector<std::int64_t> strides_;
  std::unique_ptr<backends::cpu::Kernel> kernel_;
  std::array<GuardedPages, 5> pages_;
  std::array<char*, 5> data_{};
};

void check_random_programs(const Isa& isa) {
  for (int seed = 0; seed < sweep_size(40); ++seed) {
    SCOPED_TRACE(testing::Message() << isa.name << ", seed " << seed);
    Random random(seed);
    Trial trial(random, isa);
    for (std::int64_t length = 1; length <= 70; ++length) {
      ASSERT_NO_FATAL_FAILURE(trial.check(length, random.bits() % 4));
    }
  }
}

TEST(Kernels, AgreeWithTheInterpreter) {
  for (const Isa& isa : isa_table()) {
    if (runs_here(isa)) check_random_programs(isa);
  }
}

/// The text has no instruction of any one processor, so LLVM can carry out that of one here with
/// whatever instructions this one has.
TEST(Kernels, ForOtherProcessorsAgreeWithTheInterpreterWhenTranslated) {
  for (Isa isa : isa_table()) {
    if (runs_here(isa)) continue;
    isa.triple = host_isa().triple;
    isa.cpu = host_isa().cpu;
    isa.converts_float16 = host_isa().converts_float16;
    check_random_programs(isa);
  }
}

TEST(Kernels, AreLinkedOnlyToWhatTheLoaderProvides) {
  const auto calling = [](std::string_view callee, const Isa& isa) {
    const std::lock_guard lock(mutex(Lock::Compiler));
    return compile(fmt::format("declare void @{}()\n", callee) +
                       "define void @kernel() nounwind {\n" +
                       fmt::format("call void @{}()\n", callee) + "ret void }",
                   isa);
  };
  for (const Isa& isa : isa_table()) {
    EXPECT_NO_THROW(runtime::cpu::check_links(calling("fmaf", isa)));
    EXPECT_THAT([&] { runtime::cpu::check_links(calling("__truncsfhf2", isa)); },
                testing::ThrowsMessage<std::exception>(testing::HasSubstr("'__truncsfhf2'")));
  }
}

}  // namespace
}  // namespace lanewise::codegen::llvm
