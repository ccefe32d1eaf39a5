#pragma once

#include <deque>
#include <string>
#include <vector>

#include "call/plan_cache.hpp"

namespace lanewise::program {

/// The kernel calls that a function made, and the arrays and numbers that they took.
struct PreparedCalls {
  struct Buffer {
    enum class Role : std::uint8_t {
      /// Given anew at each launch.
      Argument,
      /// Someone else's, at the same address in every launch.
      Fixed,
      /// The program's own. Until it is placed, its address is one that no memory has.
      Temporary,
      /// What a launch returns. Its caller gives each launch memory that nothing else uses.
      Result,
    };

    Role role;
    /// For messages.
    std::string name;
    DType dtype;
    plan::Layout layout;
    plan::Extent extent;
    char* address;
    Place place;
    bool written = false;
  };

  /// One array among the arguments. Several may be the same buffer.
  struct Argument {
    std::string name;
    std::uint32_t buffer;
  };

  /// A number that is given anew at each launch.
  struct Number {
    std::string name;
    Scalar sample;
  };

  /// A kernel's uniforms. Calls that would compute the same ones share them.
  struct Uniforms {
    std::shared_ptr<const call::LoweredFormula> program;
    std::shared_ptr<const ops::Formula> formula;
    ops::Dialect dialect;
    /// As the call had them, but for their shapes. A launch has its own numbers for the stand-ins.
    std::vector<Operand> operands;
    /// Its place in `uniform_values`.
    std::size_t first;
  };

  std::string name;
  /// Of all its kernels. Nothing if it has made no call.
  std::optional<Place> place{};
  /// Stand-ins point into it.
  std::deque<Buffer> buffers{};
  std::vector<Argument> arguments{};
  /// The buffers whose role is Result.
  std::vector<std::uint32_t> results{};
  std::vector<Number> numbers{};
  /// Those that depend on a launch's numbers.
  std::vector<Uniforms> uniforms{};
  std::vector<std::uint64_t> uniform_values{};
  /// One for each stage of each call. A slot is a buffer's number, and `after` is left empty.
  std::vector<backends::ProgramKernel> kernels{};
  /// Some kernel can find an error in the values.
  bool can_fail = false;
  /// The most that any call was allowed.
  int threads = 1;
  /// Keep the fixed buffers alive.
  std::vector<std::shared_ptr<const void>> owners{};
};

}  // namespace lanewise::program
