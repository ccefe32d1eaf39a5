#include "grid.hpp"

#include <ucontext.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "driver.hpp"

namespace fake {
namespace {

constexpr unsigned kWarp = 32;

enum class Stop : std::uint8_t { Shuffle, Barrier, End };

/// A thread of a block with barriers or shuffles.
struct Fiber {
  ucontext_t context{};
  std::vector<char> stack = std::vector<char>(128 << 10);
  Stop stop = Stop::End;
  // Of its shuffle.
  unsigned flipped = 0;
  unsigned long long given = 0;
  unsigned long long received = 0;
};

auto& fibers = *new std::map<unsigned, Fiber>;
ucontext_t block_context;
const std::function<void()>* running = nullptr;
int votes = 0;
int last_votes = 0;

std::vector<unsigned> shuffled(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::shuffle(order, driver().random);
  return order;
}

int barrier(int value) {
  votes |= value;
  fibers[hooks().thread.x].stop = Stop::Barrier;
  swapcontext(&fibers[hooks().thread.x].context, &block_context);
  return last_votes;
}

unsigned long long shuffle(unsigned members, unsigned long long value, int flipped) {
  Fiber& fiber = fibers[hooks().thread.x];
  fiber.flipped = static_cast<unsigned>(flipped);
  if (members != ~0U || fiber.flipped >= kWarp) fail("only a shuffle of a whole warp is modelled");
  fiber.stop = Stop::Shuffle;
  fiber.given = value;
  swapcontext(&fiber.context, &block_context);
  return fiber.received;
}

void start_fiber() {
  (*running)();
  fibers[hooks().thread.x].stop = Stop::End;
}

void reset(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  fiber.context.uc_link = &block_context;
  makecontext(&fiber.context, start_fiber, 0);
}

/// Runs a warp until all its threads have ended or wait at a barrier, and says which. The guide
/// leaves a shuffle undefined unless each thread that its mask names makes it too.
Stop run_warp(unsigned first, unsigned threads) {
  const std::vector<unsigned> order = shuffled(threads);
  for (;;) {
    for (const unsigned lane : order) {
      hooks().thread.x = first + lane;
      swapcontext(&block_context, &fibers[first + lane].context);
    }
    const Fiber& leader = fibers[first];
    for (unsigned lane = 0; lane < threads; ++lane) {
      if (fibers[first + lane].stop != leader.stop)
        fail("the threads of a warp are not all at a shuffle, at a barrier or at their end");
    }
    if (leader.stop != Stop::Shuffle) return leader.stop;
    if (threads != kWarp) fail("a shuffle names threads that its warp lacks");
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      Fiber& fiber = fibers[first + lane];
      if (fiber.flipped != leader.flipped) fail("the threads of a warp are at different shuffles");
      fiber.received = fibers[first + (lane ^ fiber.flipped)].given;
    }
  }
}

/// A warp gets as far ahead of the others as the barriers let it.
void run_with_barriers(unsigned threads) {
  for (unsigned thread = 0; thread < threads; ++thread) reset(fibers[thread]);
  const unsigned warps = (threads + kWarp - 1) / kWarp;
  for (unsigned ended = 0; ended != warps; last_votes = std::exchange(votes, 0)) {
    if (ended != 0) fail("some threads of a block ended while others wait at a barrier");
    for (const unsigned warp : shuffled(warps))
      ended +=
          run_warp(warp * kWarp, std::min(kWarp, threads - warp * kWarp)) == Stop::End ? 1U : 0U;
  }
}

}  // namespace

Hooks& hooks() {
  static Hooks only{{}, {}, {}, {}, barrier, shuffle, expect_bytes, copy_tile, await_tiles};
  return only;
}

void run_grid(unsigned blocks, unsigned threads, bool has_barriers,
              const std::function<void()>& kernel) {
  running = &kernel;
  hooks().blocks.x = blocks;
  hooks().threads.x = threads;
  const std::vector<unsigned> order = shuffled(threads);
  for (const unsigned block : shuffled(blocks)) {
    hooks().block.x = block;
    if (has_barriers) run_with_barriers(threads);
    for (std::size_t i = 0; !has_barriers && i < threads; ++i) {
      hooks().thread.x = order[i];
      kernel();
    }
    end_block();
  }
}

}  // namespace fake
