#include "call/deferred.hpp"

#include <atomic>

#include "backends/registry.hpp"
#include "base/lru_cache.hpp"
#include "call/scalars.hpp"
#include "call/sweep.hpp"
#include "graph/fuse.hpp"
#include "graph/liveness.hpp"
#include "runtime/cpu/machine.hpp"

namespace lanewise::call {
namespace {

/// In rough bytes.
constexpr std::size_t kDeferredBudget = std::size_t{16} << 20U;

// Never destroyed, since other threads may still be calling while the process exits.
auto& checked_calls = *new LruCache<CheckedCall>(Lock::Deferred, kDeferredBudget);
auto& fused_calls = *new LruCache<FusedCalls>(Lock::Deferred, kDeferredBudget);

/// Takes the place of abandoned storage in calls that are held back.
class AbandonedStorage final : public Storage {
 public:
  bool is_needed() const override { return false; }
  void allocate() override {}
};

[[gnu::noinline]] CheckedCall check_afresh(const Call& call) {
  static constinit std::atomic<std::uint64_t> last_id = 0;
  const CachedPlan planned = make_plan(call);
  const std::size_t inputs = call.formula.parameters.size();
  std::vector<CheckedCall::Slot> slots;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const plan::CallPlan::Slot& slot = planned.plan.slots[i];
    slots.push_back(
        {i >= inputs || call.operands[i].is_array(),
         i < inputs ? call.operands[i].dtype : planned.program->lowered.output_dtype(i - inputs),
         slot.layout, slot.extent.high});
  }
  return {copy_of(plan_key(call)),
          ++last_id,
          call.formula.shared_from_this(),
          planned.program,
          {call.dialect, call.config, call.threads, planned.place},
          std::move(slots),
          planned.plan.iteration.elements,
          planned.can_fail};
}

std::vector<std::vector<graph::BufferId>> find_last_uses(const graph::Graph& graph) {
  std::vector<std::vector<graph::BufferId>> last_uses(graph.nodes.size());
  const auto lifetimes = graph::find_lifetimes(graph);
  for (graph::BufferId id = 0; id < lifetimes.size(); ++id) {
    if (const auto& lifetime = lifetimes[id]) last_uses[lifetime->last].push_back(id);
  }
  return last_uses;
}

std::vector<std::optional<RepeatedLaunch>> find_repeats(const FusedCalls& fused,
                                                        Frontend& frontend) {
  std::vector<std::optional<RepeatedLaunch>> repeats(fused.graph.nodes.size());
  auto sweep = fused.sweeps.begin();
  for (std::size_t i = 0; i < repeats.size();) {
    if (sweep != fused.sweeps.end() && sweep->first == i) {
      i += sweep++->parts.size();
    } else {
      repeats[i] = RepeatedLaunch::of(fused.graph, fused.graph.nodes[i], frontend);
      ++i;
    }
  }
  return repeats;
}

std::size_t rough_bytes(const FusedCalls& fused) {
  std::size_t bytes = 4096 + 4 * fused.key.size() * sizeof(std::uint64_t);
  for (const graph::Node& node : fused.graph.nodes)
    bytes += 2 * (sizeof(node) + node.arguments.size() * sizeof(graph::Argument));
  return bytes;
}

}  // namespace

[[gnu::flatten]] std::shared_ptr<const CheckedCall> check(const Call& call) {
  const auto key = plan_key(call);
  const std::uint64_t hash = hash_of(key);
  const auto matches = [&](const CheckedCall& known) { return equals(known.key, key); };
  auto checked = checked_calls.find(hash, matches);
  if (!checked) {
    checked = checked_calls.insert(hash, matches, std::make_shared<CheckedCall>(check_afresh(call)),
                                   1024 + 256 * call.operands.size());
  }
  const ops::Lowered& lowered = checked->program->lowered;
  if (!lowered.checks.empty()) std::ignore = Uniforms(lowered, call.operands, {}).values();
  return checked;
}

void Deferred::add(std::shared_ptr<const CheckedCall> call, std::span<const Operand> operands,
                   std::span<const Location> locations) {
  const std::size_t inputs = call->formula->parameters.size();
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Storage* storage = locations[i].storage;
    if (storage == nullptr) {
      numbers_.emplace_back() = operands[i].to_scalar();
      continue;
    }
    if (!storage->is_used_) {
      storage->buffer_ = static_cast<graph::BufferId>(storages_.size());
      buffers_.emplace_back();
      storages_.push_back(storage->shared_from_this());
      storage->is_used_ = true;
      storage->anchor_ = storage->address != nullptr ? locations[i].offset : 0;
    }
    storage->is_written_ = storage->is_written_ || i >= inputs;
    arrays_.emplace_back() = {storage->buffer_, locations[i].offset - storage->anchor_};
  }
  calls_.push_back(std::move(call));
}

void Deferred::abandon(Storage& storage) {
  // Field by field: a wider copy would wait for the stores that it is made of.
  graph::Buffer& buffer = buffers_[storage.buffer_];
  buffer.place = storage.place;
  buffer.bytes = storage.bytes;
  buffer.is_kept = false;
  storage.is_used_ = storage.is_written_ = storage.was_spared_ = false;
  storages_[storage.buffer_].reset();
}

Storage& Deferred::revive(graph::BufferId id) {
  if (!storages_[id]) {
    Storage& made = *(storages_[id] = std::make_shared<AbandonedStorage>());
    made.place = buffers_[id].place;
    made.bytes = buffers_[id].bytes;
    made.buffer_ = id;
  }
  return *storages_[id];
}

Deferred::HeldCall Deferred::recall(std::size_t index, std::size_t arrays, std::size_t numbers) {
  const std::size_t count = calls_[index]->slots.size();
  HeldCall held{calls_[index], std::vector(count, Operand::absent()), std::vector<Location>(count)};
  for (std::size_t i = 0; i < count; ++i) {
    if (held.call->slots[i].is_array) {
      const Use& use = arrays_[arrays++];
      Storage* storage = &revive(use.buffer);
      held.locations[i] = {storage, storage->anchor_ + use.offset};
    } else {
      held.operands[i] = Operand::scalar(numbers_[numbers++]);
    }
  }
  return held;
}

std::vector<std::size_t> Deferred::spare(Storage& storage) {
  if (storage.address != nullptr || !storage.is_written_ || storage.was_spared_) return {};
  const auto is_transient = [&](const Storage* x) {
    return x == &storage || (x->address == nullptr && !x->is_needed());
  };
  std::vector<bool> is_wanted(storages_.size());
  std::vector<bool> is_written_later(storages_.size());
  is_wanted[storage.buffer_] = true;
  std::vector<HeldCall> held;
  std::vector<std::size_t> places;
  std::size_t arrays = arrays_.size();
  std::size_t numbers = numbers_.size();
  for (std::size_t index = calls_.size(); index-- > 0;) {
    const std::span slots = calls_[index]->slots;
    const std::size_t results = calls_[index]->formula->results.size();
    const auto outputs = std::span(arrays_).subspan(arrays - results, results);
    for (const CheckedCall::Slot& slot : slots) --(slot.is_array ? arrays : numbers);
    for (const Use& output : outputs) is_written_later[output.buffer] = true;
    if (std::ranges::none_of(outputs, [&](const Use& x) { return is_wanted[x.buffer]; })) continue;
    HeldCall call = recall(index, arrays, numbers);
    for (const Location& operand : call.locations) {
      if (operand.storage == nullptr) continue;
      if (!is_transient(operand.storage) && is_written_later[operand.storage->buffer_]) return {};
      is_wanted[operand.storage->buffer_] = is_transient(operand.storage);
    }
    held.insert(held.begin(), std::move(call));
    places.insert(places.begin(), index);
  }
  storage.is_spared_ = storage.was_spared_ = true;
  hold_back(std::move(held));
  return places;
}

void Deferred::hold_back(std::vector<HeldCall> calls) {
  for (const HeldCall& call : calls) {
    for (const Location& operand : call.locations) {
      if (operand.storage != nullptr) operand.storage->is_pinned_ = true;
    }
  }
  held_back_ = std::move(calls);
}

std::shared_ptr<const FusedCalls> Deferred::run(Frontend& frontend) {
  return run(frontend,
             [](Place place, std::size_t bytes) { return backends::make_buffer(place, bytes); });
}

std::shared_ptr<const FusedCalls> Deferred::run(Frontend& frontend, MakeBuffer make_temporary) {
  const std::vector<HeldCall> held = std::exchange(held_back_, {});
  const auto alive = held.empty() ? decltype(storages_){} : storages_;
  try {
    for (const auto& storage : storages_) {
      if (!storage) continue;
      if (storage->address == nullptr && !storage->is_spared_ && storage->is_needed())
        storage->allocate();
      buffers_[storage->buffer_] = describe(*storage);
    }
    auto fused = find_fused(frontend);
    launch(*fused, frontend, make_temporary);
    forget(true);
    for (const HeldCall& again : held) add(again.call, again.operands, again.locations);
    return fused;
  } catch (const std::exception&) {
    forget(false);
    throw;
  }
}

graph::Buffer Deferred::describe(const Storage& storage) {
  const bool has_memory = storage.address != nullptr;
  return {storage.place, has_memory ? 0 : storage.bytes,
          has_memory && (!storage.is_written_ || storage.is_pinned_ || storage.is_needed())};
}

std::shared_ptr<const FusedCalls> Deferred::find_fused(Frontend& frontend) {
  // The calls say how many arrays there are, and the arrays how many buffers.
  const auto key = [&](auto&& word) {
    word(calls_.size());
    for (const auto& call : calls_) word(call->id);
    for (const Use& use : arrays_) {
      // Most offsets are 0, and take no word.
      word(std::uint64_t{use.buffer} << 1U | (use.offset != 0 ? 1U : 0U));
      if (use.offset != 0) word(static_cast<std::uint64_t>(use.offset));
    }
    for (const graph::Buffer& buffer : buffers_) {
      word(static_cast<std::uint64_t>(buffer.bytes) << 1U | (buffer.is_kept ? 1U : 0U));
    }
  };
  const std::uint64_t hash = hash_of(key);
  const auto matches = [&](const FusedCalls& known) { return equals(known.key, key); };
  if (auto found = fused_calls.find(hash, matches)) return found;
  ++misses_;
  StoredKey stored = copy_of(key);
  auto fused = std::make_shared<FusedCalls>(fuse());
  fused->key = std::move(stored);
  fused->repeats = find_repeats(*fused, frontend);
  return fused_calls.insert(hash, matches, fused, rough_bytes(*fused));
}

FusedCalls Deferred::fuse() const {
  graph::Graph graph;
  for (const graph::Buffer& buffer : buffers_) graph.add_buffer(buffer);
  auto use = arrays_.begin();
  std::uint32_t numbers = 0;
  for (const auto& call : calls_) {
    std::vector<graph::Argument> arguments;
    arguments.reserve(call->slots.size());
    for (const CheckedCall::Slot& slot : call->slots) {
      if (!slot.is_array) {
        arguments.push_back(graph::Argument::of(numbers_[numbers], numbers + 1));
        ++numbers;
        continue;
      }
      const graph::View view{use->buffer, slot.dtype, use->offset, graph.intern(slot.layout)};
      ++use;
      const bool is_input = arguments.size() < call->formula->parameters.size();
      arguments.push_back(is_input ? graph::Argument::read(view) : graph::Argument::write(view));
    }
    graph.add_call(*call->formula, call->program->lowered, call->can_fail, call->settings,
                   std::move(arguments));
  }
  graph::fuse(graph);
  auto last_uses = find_last_uses(graph);
  std::vector<graph::Sweep> sweeps;
  if (!calls_.empty() && !backends::traits_of(calls_.front()->settings.place).queues_launches)
    sweeps = graph::find_sweeps(graph, runtime::cpu::machine().last_level_cache_bytes);
  return {{}, std::move(graph), std::move(last_uses), std::move(sweeps)};
}

void Deferred::launch(const FusedCalls& fused, Frontend& frontend, MakeBuffer make_temporary) {
  const graph::Graph& graph = fused.graph;
  std::vector<std::shared_ptr<char>> temporaries(graph.buffers.size());
  const auto address_of = [&](graph::BufferId id) {
    const graph::Buffer& buffer = graph.buffers[id];
    if (buffer.bytes == 0) return storages_[id]->address + storages_[id]->anchor_;
    if (!temporaries[id])
      temporaries[id] = make_temporary(buffer.place, static_cast<std::size_t>(buffer.bytes));
    return temporaries[id].get();
  };
  const auto run_node = [&](const graph::Node& node) {
    std::array<Operand, kMaxOperands> room;  // NOLINT(*-member-init): written as far as it is used.
    const std::span<Operand> operands = graph::operands_of(graph, node, address_of, room);
    for (Operand& operand : operands) {
      if (operand.stand_in != 0) operand = Operand::scalar(numbers_[operand.stand_in - 1]);
    }
    const graph::Settings& settings = node.settings;
    call::run({*node.formula, operands, settings.dialect, settings.config, settings.threads},
              frontend);
  };
  auto sweep = fused.sweeps.begin();
  for (std::size_t i = 0, end = 1; i < graph.nodes.size(); end = i + 1) {
    if (sweep != fused.sweeps.end() && sweep->first == i) {
      end = i + sweep->parts.size();
      run_sweep(graph, *sweep++, address_of, numbers_, frontend);
    } else if (!fused.repeats[i] || !fused.repeats[i]->run(numbers_, address_of, frontend)) {
      run_node(graph.nodes[i]);
    }
    for (; i < end; ++i) {
      for (const graph::BufferId id : fused.last_uses[i]) temporaries[id].reset();
    }
  }
}

void Deferred::forget(bool has_run) {
  for (const auto& storage : storages_) {
    if (!storage) continue;
    storage->is_incomplete = storage->is_incomplete || (storage->is_written_ && !has_run);
    storage->is_used_ = storage->is_written_ = storage->is_spared_ = storage->is_pinned_ = false;
  }
  calls_.clear();
  arrays_.clear();
  numbers_.clear();
  buffers_.clear();
  storages_.clear();
}

}  // namespace lanewise::call
