#include <lanewise/lanewise.hpp>

#include <atomic>
#include <cstdlib>

#include "support.hpp"

namespace {
std::atomic<int> allocations = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" void* __real_aligned_alloc(std::size_t alignment, std::size_t bytes);
extern "C" void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  ++allocations;
  return __real_aligned_alloc(alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  return operator new(bytes, std::nothrow);
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  std::free(block);
}

namespace lanewise {
namespace {

template <class Work>
int allocations_in(Work work) {
  const int before = allocations;
  work();
  return allocations - before;
}

TEST(Allocation, ACacheHitAllocatesNothing) {
  const auto formula = pointwise([](auto x, auto y, auto a) { return tanh(x) * (a + 1) + y; });
  std::vector<float> in(std::size_t{600} * 600);
  std::vector<float> out(in.size());
  const auto both = [&](const std::vector<std::int64_t>& shape, std::vector<std::int64_t> strides) {
    return std::pair(View(in.data(), shape, std::move(strides)), View(out.data(), shape));
  };
  for (const auto& views : {both({16}, {1}), both({600, 600}, {600, 1}), both({600, 600}, {1, 600}),
                            both({9000, 3}, {0, 1}), both({9000, 3}, {1, 0}), both({99}, {7})}) {
    const auto call = [&] { formula.into({views.second}, views.first, views.second, 0.5); };
    EXPECT_GT(allocations_in(call), 0) << "a miss allocates, so the count must see it";
    EXPECT_EQ(allocations_in(call), 0);
  }
}

}  // namespace
}  // namespace lanewise
