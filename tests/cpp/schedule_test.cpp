// Random layouts go through the CPU's tiles, buffers and streams, as on machines of every kind.
// A plain function stands in for the kernel. Each page that holds no element is a guard.
#include <cstring>
#include <deque>
#include <set>

#include "backends/cpu/sharing.hpp"
#include "backends/cpu/walker.hpp"
#include "base/arithmetic.hpp"
#include "base/fork.hpp"
#include "guarded.hpp"
#include "random_program.hpp"
#include "runtime/cpu/buffer_pool.hpp"
#include "store/cpu_entry.hpp"
#include "support.hpp"

namespace lanewise::backends::cpu {
namespace {

using plan::Dims;

/// Each byte of the output depends on every input. `itemsizes` ends with the output's, and a 0.
void mix(char* const* data, const std::int64_t* offsets, const std::uint64_t* itemsizes) {
  std::uint64_t hash = 0;
  std::size_t k = 0;
  for (; itemsizes[k + 1] != 0; ++k) {
    std::array<std::uint64_t, 2> item{};
    std::memcpy(item.data(), data[k] + offsets[k], itemsizes[k]);
    hash = (hash + item[0] + 3 * item[1]) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32U;
  }
  const std::array result{hash, ~hash};
  std::memcpy(data[k] + offsets[k], result.data(), itemsizes[k]);
}

std::uint8_t mixing_kernel(char* const* data, const std::int64_t* strides,
                           const std::uint64_t* itemsizes, std::int64_t columns, std::int64_t rows,
                           std::uint64_t /*flags*/, char* /*workspace*/) {
  std::array<std::int64_t, 3> offsets{};
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    for (std::size_t k = 0; itemsizes[k] != 0; ++k)
      offsets[k] = i % columns * strides[2 * k] + i / columns * strides[2 * k + 1];
    mix(data, offsets.data(), itemsizes);
  }
  return 0;
}

/// An array in its own pages, against one end of them.
class PlacedArray {
 public:
  PlacedArray(Random& random, const plan::Layout& layout, const Dims& shape)
      : extent_(plan::extent_of(layout).value()),
        pages_(ceil_div(extent_.high - extent_.low, kPage)),
        memory_(pages_),
        first_(random.one_in(2) ? -extent_.low : pages_ * kPage - extent_.high),
        copy_(static_cast<std::size_t>(pages_ * kPage)) {
    const Dims strides = broadcast_strides(layout, shape);
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      const std::size_t inner = offsets_.size();
      offsets_.resize(inner * static_cast<std::size_t>(shape[dim]));
      for (std::size_t i = inner; i < offsets_.size(); ++i)
        offsets_[i] = offsets_[i - inner] + strides[dim];
    }
    std::vector<char> is_used(static_cast<std::size_t>(pages_));
    for (const std::int64_t offset : offsets_) {
      for (const std::int64_t byte : {offset, offset + layout.itemsize - 1})
        is_used[static_cast<std::size_t>((first_ + byte) / kPage)] = 1;
    }
    for (std::int64_t page = 0; page < pages_; ++page)
      is_used[static_cast<std::size_t>(page)] != 0 ? fill(random, page) : memory_.close(page);
  }

  char* data() const { return memory_.begin() + first_; }
  char* copy() { return copy_.data() + first_; }
  std::int64_t offset(std::size_t element) const { return offsets_[element]; }

  bool equals_copy() const {
    return std::ranges::all_of(used_, [&](std::int64_t start) {
      return std::memcmp(memory_.begin() + start, copy_.data() + start, kPageBytes) == 0;
    });
  }

 private:
  static inline const std::int64_t kPage = GuardedPages::kPage;
  static inline const auto kPageBytes = static_cast<std::size_t>(kPage);

  void fill(Random& random, std::int64_t page) {
    const std::int64_t start = used_.emplace_back(page * kPage);
    for (std::int64_t byte = start; byte < start + kPage; byte += 8) {
      const std::uint64_t bits = random.bits();
      std::memcpy(memory_.begin() + byte, &bits, sizeof bits);
    }
    std::memcpy(copy_.data() + start, memory_.begin() + start, kPageBytes);
  }

  plan::Extent extent_;
  std::int64_t pages_;
  GuardedPages memory_;
  std::int64_t first_;
  std::vector<char> copy_;
  Dims offsets_{0};
  Dims used_;
};

Dims any_shape(Random& random) {
  Dims shape;
  std::int64_t room = random.pick({300L, 3'000L, 3'000L, 3'000L, 3'000L, 3'000L, 40'000L});
  for (std::int64_t more = random.between(0, 4); more > 0; --more) {
    shape.push_back(std::min(room, random.pick({2L, 3L, 4L, 7L, 16L, 24L, 33L, 100L})));
    room /= shape.back();
  }
  shape.push_back(random.between(ceil_div(room, 2), room));
  std::ranges::shuffle(shape, random.engine());
  return shape;
}

plan::Layout any_layout(Random& random, Dims shape, bool is_output) {
  const bool is_plain = random.one_in(is_output ? 2 : 5);
  for (std::int64_t& size : shape) size = !is_output && random.one_in(6) ? 1 : size;
  std::vector<std::size_t> order = plan::row_major_order(shape.size());
  if (!is_plain && random.one_in(2)) std::ranges::shuffle(order, random.engine());
  plan::Layout layout{shape, Dims(shape.size()), random.pick({1L, 2L, 4L, 4L, 8L, 16L})};
  std::int64_t stride = layout.itemsize;
  if (!is_plain) stride = stride * random.pick({1, 1, 1, 1, 2, 3}) + (random.one_in(20) ? 1 : 0);
  for (const std::size_t dim : order) {
    layout.strides[dim] = !is_plain && random.one_in(6) ? -stride : stride;
    stride *= shape[dim] + (!is_plain && random.one_in(4) ? 1 : 0);
  }
  constexpr std::int64_t kMostGaps = 300;
  if (random.one_in(4) && shape[order.back()] <= kMostGaps && layout.strides[order.back()] > 0)
    layout.strides[order.back()] += 2 * GuardedPages::kPage;
  return layout;
}

/// Returns the schedule that it checked.
Schedule check_random_launch(Random& random, const Kernel& kernel) {
  const Dims shape = any_shape(random);
  std::vector layouts{any_layout(random, shape, false), any_layout(random, shape, false),
                      any_layout(random, shape, true)};
  const bool in_place = random.one_in(6);
  if (in_place) layouts[0] = layouts[2];
  const plan::Iteration iteration = plan::make_iteration(shape, layouts, 2);
  const plan::Choice choice =
      choose_addressing(iteration, plan::info(Target::Cpu), random.one_in(8),
                        [](std::size_t) { return std::string(); });
  const Pace pace{
      random.pick({8L, 32L, 64L}), random.pick({0.01, 3.0}),
      std::min<std::int64_t>(random.pick({16, 32, 64}), codegen::llvm::host_isa().vector_bytes),
      random.pick({0L, 1L << 30})};
  Schedule schedule = make_schedule(iteration, choice, pace, random.pick({1, 3}));

  std::deque<PlacedArray> arrays;
  std::array<std::uint64_t, 4> itemsizes{};
  for (const plan::Layout& layout : layouts) {
    itemsizes[arrays.size()] = static_cast<std::uint64_t>(layout.itemsize);
    arrays.emplace_back(random, layout, shape);
  }
  PlacedArray& first = arrays[in_place ? 2 : 0];
  const std::array data{first.data(), arrays[1].data(), arrays[2].data()};
  const std::array copies{first.copy(), arrays[1].copy(), arrays[2].copy()};
  const Arguments arguments{data.data(), itemsizes.data(), in_place};
  const auto work = [&](int /*member*/, const auto& each) {
    const auto scratch = runtime::cpu::make_buffer(
        static_cast<std::size_t>(schedule.scratch_bytes + kernel.workspace_bytes + 1));
    Walker walker(schedule, kernel, arguments, scratch.get());
    each([&](std::int64_t tile, std::int64_t end) { walker.run(tile, end); });
    return walker.finish();
  };
  share_out(schedule.tiles, schedule.grain, schedule.threads, runtime::cpu::run_on_pool, work);
  for (std::size_t i = 0; i < static_cast<std::size_t>(iteration.elements); ++i) {
    const std::array offsets{first.offset(i), arrays[1].offset(i), arrays[2].offset(i)};
    mix(copies.data(), offsets.data(), itemsizes.data());
  }
  for (const PlacedArray& array : arrays) EXPECT_TRUE(array.equals_copy());
  return schedule;
}

Kernel make_mixing_kernel() {
  Random random(0);
  const ir::Program any = random_program(random);
  const std::vector access(any.operand_dtypes().size(), codegen::llvm::Access::Contiguous);
  const std::lock_guard lock(mutex(Lock::Compiler));
  return Kernel(store::compile(any, access, codegen::llvm::host_isa()));
}

TEST(Schedules, ComputeEachElementAndTouchNothingElse) {
  Kernel kernel = make_mixing_kernel();
  kernel.function = mixing_kernel;
  std::set<Route> routes;
  std::set<Packing::Method> methods;
  int prefetching = 0;
  for (int seed = 0; seed < sweep_size(400) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Schedule schedule = check_random_launch(random, kernel);
    prefetching += schedule.lead > 0 ? 1 : 0;
    for (const Tiling::Operand& operand : schedule.tiling.operands) {
      routes.insert(operand.route);
      if (operand.route == Route::Packed) methods.insert(operand.packing.method);
    }
  }
  EXPECT_THAT(routes, testing::ElementsAre(Route::Direct, Route::Packed, Route::Streamed));
  EXPECT_THAT(methods, testing::SizeIs(4));
  EXPECT_GT(prefetching, 0);
}

}  // namespace
}  // namespace lanewise::backends::cpu
