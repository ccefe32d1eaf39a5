#pragma once

#include <map>

#include "call/sink.hpp"
#include "program/prepared_calls.hpp"

namespace lanewise::program {

/// Takes the calls of this thread, from `begin` to `end`, and runs none of them.
class Preparation final : public call::Interceptor {
 public:
  explicit Preparation(std::string name);
  ~Preparation() override { end(); }

  void begin();
  void end() noexcept;

  /// This thread's, or null.
  static Preparation* current() { return static_cast<Preparation*>(call::this_thread.recorder); }
  /// This thread's recorder, if it is the one with this id. Otherwise refuses, in a message that
  /// continues the name of a stand-in.
  static Preparation& of(std::uint64_t id);
  std::uint64_t id() const { return id_; }

  // Each returns a stand-in, which lives as long as the recorder.
  Operand add_argument(std::string name, const Operand& array);
  Operand add_number(std::string name, Scalar sample);
  Operand add_temporary(const call::NewOutput& output);
  /// For an array that is not an argument, and that the caller keeps where it is.
  Operand add_fixed(const Operand& array);
  /// Other elements of the memory that `whole` stands for, from `offset` bytes past its first.
  Operand view(const Operand& whole, std::int64_t offset, DType dtype, const plan::Layout& layout);
  /// The stand-in for a number again, from its `Operand::stand_in`.
  Operand number(std::uint32_t stand_in) const;

  /// Makes a temporary the next of the arrays that a launch returns.
  void add_result(const Operand& temporary);

  /// `call`, sent here with no kernel of its own.
  call::Call redirect(call::Call call) override;
  void accept(const call::BoundCall& bound, call::Frontend& frontend) override;

  const std::string& name() const override { return recording_.name; }
  const PreparedCalls& recording() const { return recording_; }
  PreparedCalls take() && { return std::move(recording_); }

 private:
  using Role = PreparedCalls::Array::Role;
  /// Arguments are apart from the rest: a fixed array stays when an equal argument moves.
  using Identity = std::tuple<bool, const char*, DType, plan::Dims, plan::Dims>;

  std::uint32_t array_for(Role role, std::string name, DType dtype, const plan::Layout& layout,
                          char* address, Place place);
  Operand stand_in(std::uint32_t buffer, bool writable) const;
  graph::Argument argument_for(const call::BoundCall& bound, std::size_t operand);
  void keep(std::shared_ptr<const void> owner);

  PreparedCalls recording_;
  std::uint64_t id_;
  std::map<Identity, std::uint32_t> buffers_;
  /// Stand-ins point into it.
  std::deque<plan::Layout> view_layouts_;
  std::uintptr_t next_address_;
};

}  // namespace lanewise::program
