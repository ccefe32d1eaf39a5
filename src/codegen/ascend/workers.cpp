#include "codegen/ascend/workers.hpp"

#include "base/text.hpp"
#include "codegen/ascend/emitter.hpp"

namespace lanewise::codegen::ascend {
namespace {

// The offsets are those of the binder's Board.
constexpr std::string_view kWorkers = R"(
INLINE void answer(u64 box, u64 number, u64 status) {
  far<u64>(box + 64).SetValue(1, status);
  far<u64>(box + 64).SetValue(0, number);
  sync_line(box + 64);
}

// Returns the Status that this core is to report.
INLINE u32 serve(u64 words) {
  const u64 notice = word(words, 0), cancel = word(words, 1), deadline = word(words, 4);
  const u64 box = notice + 64 + 128 * GetBlockIdx();
  answer(box, 1, 0);
  u64 done = 0, progress = 0, since = GetSystemCycle();
  for (;;) {
    // Read first, so that a core which was held up looks again before it gives up.
    const u64 now = GetSystemCycle();
    const u64 order = fresh<u64>(box);
    if (order == ~(u64)0) return GetBlockIdx() == 0 ? (u32)fresh<u64>(box + 32) : 0;
    if (order != done) {
      sync_cache(box);
      const u32 status = perform(word(words, 2), word(box, 1), word(box, 2), word(box, 3));
      done = order;
      answer(box, done + 1, status);
      since = GetSystemCycle();
    } else if (fresh<u32>(cancel) != 0) {
      return (u32)word(words, 5);
    } else if (fresh<u64>(notice) != progress) {
      progress = peek<u64>(notice);
      since = GetSystemCycle();
    } else if ((now - since) * {} > deadline) {
      return (u32)word(words, 6);
    }
  }
}
}  // namespace lanewise

extern "C" __global__ __vector__ void {}(GM_ADDR words) {
  using namespace lanewise;
  start();
  const u32 status = serve((u64)words);
  report(word((u64)words, 3), status);
}
)";

constexpr std::string_view kPerform = R"(
INLINE u32 perform(u64 state, u64 task, u64 part, u64 given) {
  const u64 parts = word(state, 3 * task + 2);
  u32 status = 0;
  for (u64 step = word(state, 3 * task); step < word(state, 3 * task + 1) && status == 0; step += 2) {
    const u64 plan = state + 8 * word(state, step + 1);
    switch (word(state, step)) {
{}    }
  }
  return status;
}
)";

}  // namespace

std::string emit_workers(const Chip& chip, std::string_view tasks) {
  return text("{}{}{}", emit_prelude(chip), tasks,
              text(kWorkers, chip.nanoseconds_per_tick, kKernelSymbol));
}

std::string emit_tasks(std::span<const std::string> routines) {
  std::string out;
  std::string cases;
  for (std::size_t i = 0; i < routines.size(); ++i) {
    append_text(out, "namespace formula{} {\n{}}\n\n", {i, routines[i]});
    append_text(cases, "      case {}: status = formula{}::run(plan, given, part, parts); break;\n",
                {i, i});
  }
  return out + text(kPerform, cases);
}

}  // namespace lanewise::codegen::ascend
