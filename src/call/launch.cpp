#include "call/launch.hpp"

#include <array>

#include "base/error.hpp"
#include "base/per_thread.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::call {
namespace {

using runtime::cpu::Buffer;

/// A thread keeps memory that is too small for the pool. Larger memory goes into `pooled`.
char* borrow_scratch(std::size_t bytes, Buffer& pooled) {
  static constinit PerThread<Buffer> kept;
  Buffer& held = bytes < runtime::cpu::kLeastPooledBytes ? kept.get() : pooled;
  if (!held || runtime::cpu::buffer_capacity(held.get()) < bytes)
    held = runtime::cpu::make_buffer(bytes);
  return held.get();
}

}  // namespace

backends::Faults launch_stages(const CachedPlan& plan, const backends::Arguments& arguments,
                               const backends::Venue& venue, char* scratch) {
  Buffer pooled;
  if (scratch == nullptr) {
    ensure(!plan.backend->traits.queues_launches, "queued stages must own their scratch");
    scratch = borrow_scratch(plan.scratch_bytes, pooled);
  }
  const std::size_t given = plan.plan.operand_slots.size();
  std::array<char*, kMaxOperands> data;  // NOLINT(*-member-init)
  backends::Faults faults = 0;
  for (const Stage& stage : plan.stages) {
    for (std::size_t k = 0; k < stage.operands.size(); ++k) {
      const std::size_t operand = stage.operands[k];
      data[k] = operand < given ? arguments.data[operand]
                                : scratch + plan.temporaries[operand - given].offset;
    }
    const bool in_place = arguments.in_place && plan.writes_outputs(stage);
    faults |= stage.executable->launch({data.data(), arguments.uniforms, in_place}, venue);
  }
  return faults;
}

}  // namespace lanewise::call
