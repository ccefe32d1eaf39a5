#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ir/program.hpp"
#include "lanewise/error.hpp"
#include "lanewise/limits.hpp"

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

/// Among a kernel's inputs, the table that is parameter `i` has the number `kFirstTable + i`. It is
/// the table's first element, and the same for every element of the call.
inline constexpr std::uint32_t kFirstTable = kMaxOperands;

/// A formula for one framework and one set of argument dtypes. It holds no shape and no value.
struct Lowered {
  /// Uniform `2 i` is argument `i`, and the next is its imaginary part. After those of the outputs
  /// come the size and the stride in bytes of each dimension of each table. The results are the
  /// kernel's uniforms and then, for each check, whether it failed and the value at fault.
  ir::Program host;
  std::vector<ScalarCheck> checks;
  ir::Program kernel;
  /// The parameter behind each of the kernel's inputs, or past the outputs, one of `indices`, or
  /// a table.
  std::vector<std::uint32_t> inputs;
  /// The dimension of each index that the formula reads. None stands for the row-major position.
  std::vector<std::optional<int>> indices;
  Dataflow dataflow;
  /// How many uniforms of `host` describe tables.
  std::size_t table_words = 0;

  DType output_dtype(std::size_t output) const {
    return kernel.nodes[kernel.results[output]].dtype;
  }
};

}  // namespace lanewise::ops
