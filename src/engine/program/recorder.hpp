#pragma once

#include <map>

#include "engine/program/recording.hpp"
#include "engine/sink.hpp"

namespace lanewise::engine {

/// Takes the calls of this thread, from `begin` to `end`, and runs none of them.
class Recorder final : public Sink {
 public:
  explicit Recorder(std::string name);
  ~Recorder() override { end(); }

  void begin();
  void end() noexcept;

  /// This thread's recorder, if it is the one with this id. Otherwise refuses, in a message that
  /// continues the name of a stand-in.
  static Recorder& of(std::uint64_t id);
  std::uint64_t id() const { return id_; }

  // Each returns a stand-in, which lives as long as the recorder.
  Operand add_argument(std::string name, const Operand& array);
  Operand add_number(std::string name, Scalar sample);
  Operand add_temporary(const NewOutput& output);
  /// The stand-in for a number again, from its `Operand::stand_in`.
  Operand number(std::uint32_t stand_in) const;

  /// Makes a temporary the next of the arrays that a launch returns.
  void add_result(const Operand& temporary);

  /// `call`, planned so that it can be cut into parts, and sent here.
  Call redirect(Call call);
  void accept(const BoundCall& bound, Frontend& frontend) override;

  const Recording& recording() const { return recording_; }
  Recording take() && { return std::move(recording_); }

 private:
  using Role = Recording::Buffer::Role;
  /// Arguments are apart from the rest: a fixed array stays when an equal argument moves.
  using Identity = std::tuple<bool, const char*, DType, plan::Dims, plan::Dims>;

  std::uint32_t buffer_for(Role role, std::string name, DType dtype, const plan::Layout& layout,
                           char* address, Place place);
  Operand stand_in(std::uint32_t buffer, bool writable) const;
  void keep(std::shared_ptr<const void> owner);
  std::size_t uniforms_for(const BoundCall& bound);

  Recording recording_;
  std::uint64_t id_;
  std::map<Identity, std::uint32_t> buffers_;
  std::map<std::vector<std::uint64_t>, std::size_t> uniforms_;
  std::map<std::uint64_t, std::shared_ptr<const ops::Formula>> formulas_;
  std::uintptr_t next_address_;
};

}  // namespace lanewise::engine
