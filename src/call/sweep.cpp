#include "call/sweep.hpp"

#include <atomic>
#include <cstring>
#include <exception>
#include <map>

#include "backends/counters.hpp"
#include "base/float_environment.hpp"
#include "call/bound_call.hpp"
#include "call/launch.hpp"
#include "graph/overlaps.hpp"
#include "runtime/cpu/buffer_pool.hpp"
#include "runtime/cpu/waiting.hpp"

// Each thread takes the next band that nobody has, and runs every part on it. The bands leave a
// part in their order, so the threads form a pipeline, and a band finds done all that it needs of
// earlier bands. No thread waits for one that has not started.
namespace lanewise::call {
namespace {

using Window = graph::Sweep::Window;

/// Lets the bands pass one at a time, in their order.
class alignas(64) Turnstile {
 public:
  void await_turn(std::int64_t band) {
    const auto passed = [this] { return std::atomic_ref(bell_.rings).load(); };
    while (!runtime::cpu::linger_until([&] { return passed() == band; })) {
      if (const std::uint32_t seen = passed(); seen != band)
        runtime::cpu::sleep_on(bell_, seen, std::chrono::seconds(1));
    }
  }

  void pass() { runtime::cpu::ring(bell_); }

 private:
  runtime::Bell bell_{};
};

/// Where a thread is in the sweep.
struct Band {
  std::int64_t index;
  /// The thread's own memory for windows.
  char* windows;
};

/// One node of a sweep, with a plan for one thread for each height that its bands have.
class BandedCall {
 public:
  BandedCall(const graph::Graph& graph, const graph::Sweep& sweep, std::size_t place,
             FunctionRef<char*(graph::BufferId)> address_of, std::span<const Scalar> numbers,
             Frontend& frontend)
      : node_(graph.nodes[sweep.first + place]),
        part_(sweep.parts[place]),
        band_rows_(sweep.band_rows),
        in_place_(graph::is_in_place(node_)) {
    for (const graph::Argument& argument : node_.arguments)
      add_source(argument, sweep.windows, address_of);
    std::vector<Operand> operands(node_.arguments.size());
    graph::operands_of(
        graph, node_, [](graph::BufferId /*buffer*/) -> char* { return nullptr; }, operands);
    for (Operand& operand : operands) {
      if (operand.stand_in != 0) operand = Operand::scalar(numbers[operand.stand_in - 1]);
    }
    const std::int64_t first = part_.lag / band_rows_;
    for (const std::int64_t band : {first, first + 1, (part_.lag + part_.rows - 1) / band_rows_}) {
      const auto [row, end] = rows_in(band);
      if (row < end && plan_for(end - row) == nullptr) add_plan(operands, end - row, frontend);
    }
  }

  backends::Faults launch(const Band& band) const {
    const auto [row, end] = rows_in(band.index);
    if (row >= end) return 0;
    const CachedPlan& plan = *plan_for(end - row);
    std::array<char*, kMaxOperands> data;  // NOLINT(*-member-init)
    std::ranges::transform(plan.plan.operand_slots, data.begin(), [&, first = row](auto slot) {
      return slot < sources_.size() ? sources_[slot].address(band, first) : nullptr;
    });
    backends::counters.launches.add();
    return call::launch(plan, {data.data(), uniforms_.data(), in_place_}, {});
  }

  /// Completes each window that it writes with the rows that the band before left, and leaves the
  /// next band's. Every band must do this after its launch, in their order.
  void hand_on_halos(const Band& band) {
    for (auto& [window, bytes] : halos_) {
      char* start = band.windows + window->place;
      std::memcpy(start, bytes.data(), bytes.size());
      std::memcpy(bytes.data(), start + window->advance, bytes.size());
    }
  }

  void report(backends::Faults faults, Frontend& frontend) const {
    report_faults(faults, *node_.formula, *plans_.front().second, frontend);
  }

 private:
  /// Where an argument's rows lie.
  struct Source {
    /// One of these two is null.
    char* memory = nullptr;
    const Window* window = nullptr;
    /// In bytes: of the first row in its buffer, and from one row to the next.
    std::int64_t offset = 0;
    std::int64_t step = 0;

    char* address(const Band& band, std::int64_t row) const {
      const std::int64_t bytes = offset + row * step;
      if (window == nullptr) return memory + bytes;
      return band.windows + window->place + (bytes - window->start - band.index * window->advance);
    }
  };

  std::pair<std::int64_t, std::int64_t> rows_in(std::int64_t band) const {
    const std::int64_t row = band * band_rows_ - part_.lag;
    return {std::max<std::int64_t>(row, 0), std::min(row + band_rows_, part_.rows)};
  }

  void add_source(const graph::Argument& argument, std::span<const Window> windows,
                  FunctionRef<char*(graph::BufferId)> address_of) {
    Source& source = sources_.emplace_back();
    if (!argument.reads() && !argument.writes()) return;
    const graph::View& view = argument.view;
    source.offset = view.offset;
    if (part_.axis && !argument.is_table) source.step = view.layout->strides[*part_.axis];
    const auto window = std::ranges::find(windows, view.buffer, &Window::buffer);
    if (window == windows.end()) {
      source.memory = address_of(view.buffer);
      return;
    }
    source.window = &*window;
    if (argument.writes() && window->halo != 0)
      halos_.try_emplace(source.window, static_cast<std::size_t>(window->halo));
  }

  void add_plan(std::vector<Operand> operands, std::int64_t rows, Frontend& frontend) {
    std::vector<plan::Dims> shapes(operands.size());
    for (std::size_t i = 0; part_.axis && i < operands.size(); ++i) {
      Operand& operand = operands[i];
      if (!operand.is_array() || operand.rank == 0 || node_.arguments[i].is_table) continue;
      shapes[i].assign(operand.sizes, operand.sizes + operand.rank);
      shapes[i][*part_.axis] = rows;
      operand.sizes = shapes[i].data();
    }
    const Call call{*node_.formula, operands, node_.settings.dialect, node_.settings.config, 1};
    naming_errors(node_.formula->name, [&] {
      const CachedPlan& plan = *plans_.emplace_back(rows, find_plan(call, frontend)).second;
      const Uniforms uniforms(plan.program->lowered, operands, plan.plan.table_words);
      uniforms_.assign(uniforms.values().begin(), uniforms.values().end());
    });
  }

  const CachedPlan* plan_for(std::int64_t rows) const {
    for (const auto& [height, plan] : plans_) {
      if (height == rows) return plan.get();
    }
    return nullptr;
  }

  const graph::Node& node_;
  const graph::Sweep::Part& part_;
  std::int64_t band_rows_;
  bool in_place_;
  /// For each argument.
  std::vector<Source> sources_;
  std::vector<std::pair<std::int64_t, std::shared_ptr<const CachedPlan>>> plans_;
  std::vector<std::uint64_t> uniforms_;
  /// For each window that it writes, the halo on its way from one band to the next.
  std::map<const Window*, std::vector<char>> halos_;
};

class Pipeline {
 public:
  Pipeline(std::span<BandedCall> calls, std::int64_t bands)
      : calls_(calls), bands_(bands), turnstiles_(calls.size()), faults_(calls.size()) {}

  /// Runs bands until none is left. Any number of threads may call this.
  void work(char* windows) {  // NOLINT(readability-non-const-parameter): bands write there.
    for (Band band{next_band_++, windows}; band.index < bands_; band.index = next_band_++) {
      for (std::size_t i = 0; i < calls_.size(); ++i) {
        const backends::Faults faults = launch(calls_[i], band);
        turnstiles_[i].await_turn(band.index);
        calls_[i].hand_on_halos(band);
        if (faults != 0) faults_[i] |= faults;
        turnstiles_[i].pass();
      }
    }
  }

  /// After all work.
  void report(Frontend& frontend) const {
    if (failure_) std::rethrow_exception(failure_);
    for (std::size_t i = 0; i < calls_.size(); ++i) calls_[i].report(faults_[i], frontend);
  }

 private:
  /// A launch may find no memory for its scratch. The bands then go through without any launch.
  backends::Faults launch(const BandedCall& call, const Band& band) {
    try {
      return has_failed_ ? 0 : call.launch(band);
    } catch (const std::exception&) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
      return 0;
    }
  }

  std::span<BandedCall> calls_;
  std::int64_t bands_;
  /// One after each call, which also guards its halos and its faults.
  std::vector<Turnstile> turnstiles_;
  std::vector<backends::Faults> faults_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  alignas(64) std::atomic<std::int64_t> next_band_ = 0;
};

}  // namespace

void run_sweep(const graph::Graph& graph, const graph::Sweep& sweep,
               FunctionRef<char*(graph::BufferId)> address_of, std::span<const Scalar> numbers,
               Frontend& frontend) {
  std::vector<BandedCall> calls;
  calls.reserve(sweep.parts.size());
  for (std::size_t i = 0; i < sweep.parts.size(); ++i)
    calls.emplace_back(graph, sweep, i, address_of, numbers, frontend);

  const int threads = graph.nodes[sweep.first].settings.threads;
  const runtime::cpu::Buffer windows =
      runtime::cpu::make_buffer(static_cast<std::size_t>(sweep.window_bytes * threads));
  const FloatEnvironment callers = current_float_environment();
  Pipeline pipeline(calls, sweep.bands);
  frontend.blocking([&] {
    frontend.team()(threads, [&](int member) {
      const BorrowedFloatEnvironment as_caller(callers);
      pipeline.work(windows.get() + sweep.window_bytes * member);
    });
  });
  pipeline.report(frontend);
}

}  // namespace lanewise::call
