#include "codegen/ascend/workers.hpp"

#include "base/text.hpp"
#include "codegen/ascend/emitter.hpp"

namespace lanewise::codegen::ascend {
namespace {

// The offsets are those of the binder's Board, WorkerWords and table of waves. `perform` holds
// every formula and is inlined, so it is called from one place.
constexpr std::string_view kWorkerState = R"(
enum Word : u64 {
  kJob, kBoard, kNotice, kCancel, kState, kWaves, kReport, kGeneration, kDeadline,
  kIfCancelled, kIfLate, kIfStale, kGiven, kCount, kData
};
enum Job : u64 { kServe, kUpload, kWave };

struct Worker {
  u64 words, box;
  // The part to perform, and the address of the launch's arguments.
  u64 task, part, given;
  u32 status;
  // The number of the last order.
  u64 done;
  // Without a scheduler: the wave, the place in it, and the parts of others before this core's next.
  bool is_alone;
  u64 wave, entry, turn;
  // After the scheduler has left: where it has noted each task's remaining parts.
  u64 counters;
  u64 beats;
};

INLINE void publish(const Worker& self, u64 place, u64 value) {
  far<u64>(self.box + 64).SetValue(1, self.status);
  far<u64>(self.box + 64).SetValue(place, value);
  sync_line(self.box + 64);
}
)";

constexpr std::string_view kIsLate =
    R"(INLINE bool is_late(const Worker& self, u64 now, u64 since) {{
  return (now - since) * {} > word(self.words, kDeadline);
}})";

constexpr std::string_view kWorkerLoop = R"(
INLINE void begin_wave(Worker& self, u64 wave) {
  self.is_alone = true;
  self.wave = wave;
  self.entry = word(word(self.words, kWaves), 1 + wave);
  self.turn = GetBlockIdx();
}

// The cores take a wave's parts by turns.
INLINE bool take_turn(Worker& self) {
  const u64 waves = word(self.words, kWaves);
  for (; self.entry < word(waves, 2 + self.wave); self.entry += 2) {
    self.task = word(waves, self.entry);
    const u64 parts = word(waves, self.entry + 1);
    const u64 left = self.counters != 0 ? peek<u32>(self.counters + 8 * self.task + 4) : parts;
    if (self.turn < left) {
      self.part = parts - left + self.turn;
      self.turn += GetBlockNum();
      return true;
    }
    self.turn -= left;
  }
  return false;
}

// Waits until every core has come to the start of `wave`, or some core has failed.
INLINE void meet(Worker& self, u64 wave) {
  publish(self, 2, wave + 1);
  const u64 replies = word(self.words, kNotice) + 128;
  for (u64 progress = 0, since = GetSystemCycle(); self.status == 0;) {
    const u64 now = GetSystemCycle();
    u64 beats = 0;
    bool have_come = true;
    for (u64 core = 0; core < (u64)GetBlockNum() && self.status == 0; ++core) {
      self.status = (u32)fresh<u64>(replies + 128 * core + 8);
      have_come = have_come && word(replies + 128 * core, 2) > wave;
      beats += word(replies + 128 * core, 3);
    }
    if (have_come || self.status != 0) break;
    if (beats != progress) {
      progress = beats;
      since = GetSystemCycle();
    } else if (is_late(self, now, since)) {
      self.status = (u32)word(self.words, kIfLate);
      publish(self, 3, self.beats);
    }
  }
  sync_cache(self.box);
  begin_wave(self, wave);
}

// Answers the last order, and returns whether another has come.
INLINE bool take_order(Worker& self) {
  const u64 notice = word(self.words, kNotice);
  publish(self, 0, self.done + 1);
  for (u64 progress = 0, since = GetSystemCycle();;) {
    // Read first, so that a core which was held up looks again before it gives up.
    const u64 now = GetSystemCycle();
    // Read before the order, since the scheduler writes its last orders before it leaves.
    const u64 told = fresh<u64>(notice);
    const u64 order = fresh<u64>(self.box);
    if (order == ~(u64)0) {
      self.status = GetBlockIdx() == 0 ? (u32)fresh<u64>(self.box + 32) : 0;
      return false;
    } else if (order != self.done) {
      sync_cache(self.box);
      self.done = order;
      self.task = word(self.box, 1);
      self.part = word(self.box, 2);
      self.given = word(self.box, 3);
      return true;
    } else if (told == ~(u64)0) {
      self.counters = fresh<u64>(notice + 8);
      self.given = word(notice, 2);
      meet(self, 0);
      return false;
    } else if (fresh<u32>(word(self.words, kCancel)) != 0) {
      self.status = (u32)word(self.words, kIfCancelled);
      return false;
    } else if (told != progress) {
      progress = told;
      since = GetSystemCycle();
    } else if (is_late(self, now, since)) {
      self.status = (u32)word(self.words, kIfLate);
      return false;
    }
  }
}

// Returns whether this core has another part to perform.
INLINE bool take_part(Worker& self) {
  if (word(self.words, kJob) != kServe) return self.is_alone && self.status == 0 && take_turn(self);
  if (!self.is_alone && take_order(self)) return true;
  if (!self.is_alone) return false;
  publish(self, 3, ++self.beats);
  while (self.status == 0 && self.wave < word(word(self.words, kWaves), 0)) {
    if (take_turn(self)) return true;
    if (self.wave + 1 == word(word(self.words, kWaves), 0)) break;
    meet(self, self.wave + 1);
  }
  return false;
}

// For the ordered kind. A graph may be replayed after its callable was retired.
INLINE void begin_in_order(Worker& self) {
  const u64 words = self.words;
  if (fresh<u64>(word(words, kBoard)) != word(words, kGeneration)) {
    self.status = (u32)word(words, kIfStale);
  } else if (word(words, kJob) == kUpload) {
    copy<true, true>(128, 0, words + 8 * kData, 0, 1, (u32)word(words, kCount));
    pass<HardEvent::MTE2_MTE3>();
    copy<false, true>(128, 0, word(words, kGiven), 0, 1, (u32)word(words, kCount));
  } else if (fresh<u32>(word(words, kCancel)) == 0) {
    sync_cache(words);
    self.given = word(words, kGiven);
    begin_wave(self, word(words, kCount));
  }
}

INLINE void work(u64 words) {
  Worker self = {words, word(words, kNotice) + 64 + 128 * GetBlockIdx()};
  const bool is_ordered = word(words, kJob) != kServe;
  if (is_ordered) begin_in_order(self);
  while (take_part(self)) self.status = perform(word(words, kState), self.task, self.part, self.given);
  // The later waves find the cancel word set, and do nothing.
  if (is_ordered) report(word(words, kCancel), self.status);
  report(word(words, kReport), self.status);
}
}  // namespace lanewise
)";

constexpr std::string_view kWorkerEntry = R"(
extern "C" __global__ __vector__ void {}(GM_ADDR given) {{
  lanewise::start();
  lanewise::work((lanewise::u64)given);
  lanewise::finish();
}}
)";

constexpr std::string_view kPerform = R"(
INLINE u32 perform(u64 state, u64 task, u64 part, u64 given) {{
  const u64 parts = word(state, 3 * task + 2);
  u32 status = 0;
  for (u64 step = word(state, 3 * task); step < word(state, 3 * task + 1) && status == 0; step += 2) {{
    const u64 plan = state + 8 * word(state, step + 1);
    switch (word(state, step)) {{
{}    }}
  }}
  return status;
}}
)";

}  // namespace

std::string emit_workers(const Chip& chip, std::string_view tasks) {
  return fmt::format("{}{}{}{}{}{}", emit_prelude(chip), tasks, kWorkerState,
                     fmt::format(kIsLate, chip.nanoseconds_per_tick), kWorkerLoop,
                     fmt::format(kWorkerEntry, kKernelSymbol));
}

std::string emit_tasks(std::span<const std::string> routines) {
  std::string out;
  std::string cases;
  for (std::size_t i = 0; i < routines.size(); ++i) {
    out += fmt::format("namespace formula{} {{\n{}}}\n\n", i, routines[i]);
    cases += fmt::format(
        "      case {}: status = formula{}::run(plan, given, part, parts); break;\n", i, i);
  }
  return out + fmt::format(kPerform, cases);
}

}  // namespace lanewise::codegen::ascend
