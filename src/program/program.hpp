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
  /// With no context, it makes its own, so that no other program can be in its way.
  PreparedProgram(PreparedCalls recording, std::shared_ptr<Context> context);
  PreparedProgram(const PreparedProgram&) = delete;
  PreparedProgram& operator=(const PreparedProgram&) = delete;
  ~PreparedProgram();

  const PreparedCalls& recording() const { return recording_; }
  const std::shared_ptr<Context>& context() const { return context_; }
  /// Whether some kernel writes to this argument.
  bool writes(std::size_t argument) const { return expected_[argument].is_written; }

  /// Refuses an array that differs from the array at `prepare`, in a message that names it.
  void bind_array(Launch& launch, std::size_t argument, const Operand& array) const;

  /// For a launch that has no stream: runs it at once on the caller's threads, and returns its
  /// first error or Ok. Nothing if it must be submitted, since the back end cannot run it so, or a
  /// log is open, or other work of the program or of its context is under way.
  std::optional<Status> run_directly(const Launch& launch, backends::Caller& caller);

  /// With no stream, it uses the framework's current stream if its device has one. Otherwise it
  /// returns a stream that the caller must synchronise. `held` must keep this program and the
  /// launch's arrays alive. Outside a capture, a framework's stream does not retain `held`: the
  /// framework's allocator orders the reuse of the arrays, as it does for a direct call.
  stream::Stream* submit(const Launch& launch, runtime::Resource& held, stream::Stream* stream);

 private:
  class Errors;

  /// What an argument must be. An optimiser binds a thousand arguments at each step, so this is a
  /// dense copy of what `recording_` holds.
  struct Expected {
    DType dtype;
    Place place;
    bool is_written;
    bool is_empty;
    std::uint32_t rank;
    /// Where its dimensions begin in `expected_dims_`.
    std::uint32_t first_dim;
  };

  struct Dimension {
    std::int64_t size;
    /// In bytes.
    std::int64_t stride;
  };

  void write_packet(const Launch& launch);
  void submit_on(StreamHandle caller, const Launch& launch, runtime::Resource& held);
  /// Refuses addresses at which the arrays would share memory otherwise than they did.
  void move_arguments(const Launch& launch);
  template <class T>
  T* packet_at(std::size_t offset);

  PreparedCalls recording_;
  std::vector<Expected> expected_;
  std::vector<Dimension> expected_dims_;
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
  /// The packet's slots are up to date for the addresses in `checked_`.
  bool has_slots_ = false;
  /// It has run on a framework's stream, which holds nothing of it.
  bool has_unheld_runs_ = false;
  /// A graph of Lanewise's has it, and a replay must be able to wait for its last run.
  bool is_in_graph_ = false;
};

}  // namespace lanewise::program
