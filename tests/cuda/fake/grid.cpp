#include "grid.hpp"

#include <ucontext.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "driver.hpp"

namespace fake {
namespace {

/// A thread of a block with barriers.
struct Fiber {
  ucontext_t context{};
  std::vector<char> stack = std::vector<char>(128 << 10);
  bool finished = false;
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
  swapcontext(&fibers[hooks().thread.x].context, &block_context);
  return last_votes;
}

void start_fiber() {
  (*running)();
  fibers[hooks().thread.x].finished = true;
}

void reset(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  fiber.context.uc_link = &block_context;
  fiber.finished = false;
  makecontext(&fiber.context, start_fiber, 0);
}

void run_with_barriers(unsigned threads) {
  for (unsigned thread = 0; thread < threads; ++thread) reset(fibers[thread]);
  for (unsigned finished = 0; finished != threads; last_votes = std::exchange(votes, 0)) {
    if (finished != 0) fail("some threads of a block ended while others wait at a barrier");
    for (const unsigned thread : shuffled(threads)) {
      hooks().thread.x = thread;
      swapcontext(&block_context, &fibers[thread].context);
      finished += fibers[thread].finished ? 1U : 0U;
    }
  }
}

}  // namespace

Hooks& hooks() {
  static Hooks only{{}, {}, {}, {}, barrier, expect_bytes, copy_tile, await_tiles};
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
