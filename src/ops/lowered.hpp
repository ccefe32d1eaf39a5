#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ir/program.hpp"
#include "lanewise/error.hpp"

// What `lower` gives, apart from it so that its readers need no op table.
namespace lanewise::ops {

/// An error that depends only on a call's scalars, and so is known before anything is written.
struct ScalarCheck {
  ErrorKind kind;
  /// The message is `before`, the offending value, then `after`.
  std::string before;
  std::string after;
};

/// The temporaries that the framework would make, were it to run the formula op by op. Their
/// strides decide those of the outputs. Array `i` is parameter `i`; the temporaries follow.
struct Dataflow {
  /// A Python number or a constant.
  static constexpr std::int32_t kScalar = -1;
  /// A result that is row-major whatever the inputs are.
  static constexpr std::int32_t kRowMajor = -2;

  struct Temporary {
    /// A change of dtype, with one source. Otherwise an elementwise op.
    bool is_copy = false;
    std::vector<std::int32_t> sources{};

    bool operator<(const Temporary& other) const {
      return std::tie(is_copy, sources) < std::tie(other.is_copy, other.sources);
    }
  };

  std::vector<Temporary> temporaries;
  std::vector<std::int32_t> results;
};

/// A formula for one framework and one set of argument dtypes. It holds no shape and no value.
struct Lowered {
  /// Uniform `2 i` is argument `i`, and the next is its imaginary part. The results are the
  /// kernel's uniforms and then, for each check, whether it failed and the value at fault.
  ir::Program host;
  std::vector<ScalarCheck> checks;
  ir::Program kernel;
  /// The parameter behind each of the kernel's inputs, or past the outputs, one of `indices`.
  std::vector<std::uint32_t> inputs;
  /// The dimension of each index that the formula reads. None stands for the row-major position.
  std::vector<std::optional<int>> indices;
  Dataflow dataflow;

  DType output_dtype(std::size_t output) const {
    return kernel.nodes[kernel.results[output]].dtype;
  }
};

}  // namespace lanewise::ops
