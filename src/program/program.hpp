#pragma once

#include "backends/program_work.hpp"
#include "binder/callable.hpp"
#include "program/aliases.hpp"
#include "program/context.hpp"
#include "program/kernels.hpp"
#include "program/launch_pool.hpp"

namespace lanewise::program {

/// A recording, prepared to be submitted as one operator. Any threads may launch it at once.
class PreparedProgram {
 public:
  /// With no context, it makes one of its own, so that no other program can be in its way.
  PreparedProgram(PreparedCalls recording, std::shared_ptr<Context> context);
  PreparedProgram(const PreparedProgram&) = delete;
  PreparedProgram& operator=(const PreparedProgram&) = delete;
  ~PreparedProgram();

  const PreparedCalls& recording() const { return recording_; }
  const std::shared_ptr<Context>& context() const { return context_; }
  /// Whether some kernel writes to this argument.
  bool writes(std::size_t argument) const { return expected_[argument].is_written; }

  /// Refuses an array that differs from the prepared one, in a message that names it.
  void bind_array(Launch& launch, std::size_t argument, const Operand& array) const;

  /// For a launch that has no stream: runs it at once on the caller's threads, and returns its
  /// first error or Ok. Nothing if it must be submitted, since the back end cannot run it so, or a
  /// log is open, or other work of the program or of its context is under way.
  std::optional<Status> run_directly(const Launch& launch, backends::Caller& caller);

  /// With no stream, it uses the framework's current one if its device has that. Otherwise it
  /// returns one that the caller must synchronise. `held` must keep this and the launch's arrays
  /// alive. A framework's stream keeps no use of it outside a capture: the framework's allocator
  /// orders the reuse of the arrays, as it does for a direct call.
  stream::Stream* submit(const Launch& launch, runtime::Resource& held, stream::Stream* stream);

 private:
  class Errors;

  /// What an argument must be. An optimiser binds a thousand at each step, so these are kept apart
  /// from their names, and dense.
  struct Expected {
    DType dtype;
    Place place;
    bool is_written;
    std::uint32_t rank;
    /// Where its sizes begin in `expected_dims_`, each followed by its stride in bytes.
    std::uint32_t first_dim;
  };

  bool is_as_expected(std::size_t argument, const Operand& array) const;
  void check_array(std::size_t argument, const Operand& array) const;
  void write_packet(const Launch& launch);
  void submit_on(StreamHandle caller, const Launch& launch, runtime::Resource& held);
  /// Refuses addresses at which the arrays would share memory otherwise than they did.
  void move_arguments(const Launch& launch);
  template <class T>
  T* packet_at(std::size_t offset);

  PreparedCalls recording_;
  std::vector<Expected> expected_;
  std::vector<std::int64_t> expected_dims_;
  Aliases aliases_;
  /// Its addresses, and the uniforms of `recording_`, are guarded as the packet is.
  ProgramKernels kernels_;
  std::shared_ptr<Context> context_;
  std::shared_ptr<binder::Callable> callable_;
  /// Null if each launch is submitted.
  std::unique_ptr<backends::DirectProgram> direct_;
  std::shared_ptr<Errors> errors_;
  std::shared_ptr<stream::RunOrder> run_order_;

  // Guarded by `run_order_->mutex`.
  std::vector<std::byte> packet_;
  /// The arguments' addresses when their aliasing last passed its check.
  std::vector<char*> checked_;
  /// The packet has the addresses that follow from those.
  bool has_slots_ = false;
  /// It has run on a framework's stream, which holds nothing of it.
  bool has_unheld_runs_ = false;
  /// A graph of Lanewise's has it, and a replay must be able to wait for its last run.
  bool is_in_graph_ = false;
};

}  // namespace lanewise::program
