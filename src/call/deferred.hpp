#pragma once

#include <memory>
#include <span>
#include <vector>

#include "call/call.hpp"
#include "call/plan_cache.hpp"
#include "call/repeated_launch.hpp"
#include "graph/sweeps.hpp"

// Calls that are noted now, and run later as fused kernels. Noting a call costs one cache lookup,
// and a graph is built and fused only for a sequence of calls that has not been seen before.
namespace lanewise::call {

/// Memory that deferred calls use. No other Storage may share a byte with it while it is written.
/// It must be owned by a shared pointer, and serve one Deferred at a time.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  /// Whether anything but the pending calls can still read it.
  virtual bool is_needed() const = 0;
  /// Sets `address`. Storage that is not needed is never asked.
  virtual void allocate() = 0;

  /// By a pending call.
  bool is_used() const { return is_used_; }
  bool is_written() const { return is_written_; }

  Place place{};
  /// What offsets count from. Null until it has memory, which is to be of `bytes`.
  char* address = nullptr;
  std::int64_t bytes = 0;
  /// A failed run left out a store to it.
  bool is_incomplete = false;

 private:
  friend class Deferred;

  graph::BufferId buffer_ = 0;
  /// The offset that the pending calls count theirs from. It is that of the first use, so that the
  /// steps of a loop over `a[i]` have one structure.
  std::int64_t anchor_ = 0;
  bool is_used_ = false;
  bool is_written_ = false;
  /// The next run gives it no memory; an earlier run gave it none; calls that are held back read
  /// it.
  bool is_spared_ = false;
  bool was_spared_ = false;
  bool is_pinned_ = false;
};

/// Where an operand's first element lies. A number has no storage. Like an Operand, it has no
/// constructor.
struct Location {
  Storage* storage;
  std::int64_t offset;
};

/// All that follows from a call's formula, settings, dtypes and layouts.
struct CheckedCall {
  struct Slot {
    bool is_array = false;
    DType dtype = DType::Bool;
    /// For an output that was not given, as the framework would lay it out.
    plan::Layout layout;
    std::int64_t bytes = 0;
  };

  StoredKey key;
  /// Never reused in a process.
  std::uint64_t id;
  std::shared_ptr<const ops::Formula> formula;
  std::shared_ptr<const LoweredFormula> program;
  graph::Settings settings;
  /// One for each operand.
  std::vector<Slot> slots;
  std::int64_t elements;
  bool can_fail;
};

/// Refuses what `run` would, but for what depends on addresses: an output that is read-only or
/// overlaps another operand. It compiles nothing.
std::shared_ptr<const CheckedCall> check(const Call& call);

/// A sequence of calls after fusion. It holds no address, and its numbers are only samples, so it
/// serves every sequence with the same structure.
struct FusedCalls {
  StoredKey key;
  graph::Graph graph;
  /// For each node, the buffers that no later node touches.
  std::vector<std::vector<graph::BufferId>> last_uses;
  std::vector<graph::Sweep> sweeps;
  /// For each node. Those of a sweep have none.
  std::vector<std::optional<RepeatedLaunch>> repeats{};
};

/// Not thread-safe.
class Deferred {
 public:
  using MakeBuffer = FunctionRef<std::shared_ptr<char>(Place, std::size_t bytes)>;

  /// The call must have elements. `locations` has one entry for each operand, the new outputs too.
  /// Of `operands`, only the numbers are read.
  void add(std::shared_ptr<const CheckedCall> call, std::span<const Operand> operands,
           std::span<const Location> locations);
  /// Of pending calls.
  std::size_t size() const { return calls_.size(); }

  /// For storage that pending calls use, that has no memory and is not needed: they go on with a
  /// temporary of its size. It may then serve as new storage.
  void abandon(Storage& storage);

  /// Lets the next run compute `storage` without storing it, though it is still needed: the calls
  /// that write it stay pending. So a temporary that is summed, and forgotten only afterwards,
  /// takes no memory. Returns the places of those calls, which are none if they could not run
  /// again, or if it was spared before.
  std::vector<std::size_t> spare(Storage& storage);

  /// Runs the pending calls, and returns what ran. The `origins` of its nodes count those calls.
  /// If it throws, nothing is left pending. `frontend` is never asked to allocate. A temporary is
  /// let go once its last kernel is launched. So on a device, either the frontend has each kernel
  /// waited for, or `make_temporary` reuses memory only in the order of the frontend's stream.
  std::shared_ptr<const FusedCalls> run(Frontend& frontend, MakeBuffer make_temporary);
  /// With temporaries in Lanewise's own memory.
  std::shared_ptr<const FusedCalls> run(Frontend& frontend);

  /// How many runs had to fuse their calls afresh.
  std::uint64_t misses() const { return misses_; }

 private:
  struct Use {
    graph::BufferId buffer;
    std::int64_t offset;
  };

  /// A call that is to be pending again after a run.
  struct HeldCall {
    std::shared_ptr<const CheckedCall> call;
    std::vector<Operand> operands;
    std::vector<Location> locations;
  };

  /// Of the call whose operands start at these places in `arrays_` and `numbers_`.
  HeldCall recall(std::size_t index, std::size_t arrays, std::size_t numbers);
  void hold_back(std::vector<HeldCall> calls);
  /// The storage, or a substitute if it was abandoned.
  Storage& revive(graph::BufferId id);
  static graph::Buffer describe(const Storage& storage);
  std::shared_ptr<const FusedCalls> find_fused(Frontend& frontend);
  FusedCalls fuse() const;
  void launch(const FusedCalls& fused, Frontend& frontend, MakeBuffer make_temporary);
  void forget(bool has_run);

  std::vector<std::shared_ptr<const CheckedCall>> calls_;
  /// The operands of all the calls, in order.
  std::vector<Use> arrays_;
  std::vector<Scalar> numbers_;
  /// Indexed by BufferId. Null for storage that was abandoned.
  std::vector<std::shared_ptr<Storage>> storages_;
  /// What the graph is to know of each storage. It is written as a run begins, or by `abandon`.
  std::vector<graph::Buffer> buffers_;
  std::vector<HeldCall> held_back_;
  std::uint64_t misses_ = 0;
};

}  // namespace lanewise::call
