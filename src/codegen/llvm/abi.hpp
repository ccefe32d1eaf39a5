#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise::codegen::llvm {

/// How a kernel steps through an operand along a row.
enum class Access : std::uint8_t {
  Contiguous,
  /// One element for the whole row. Inputs only.
  Broadcast,
  /// Adjacent elements, from high addresses to low.
  Reversed,
  /// Any stride, given at launch.
  Strided,
};

/// No output shares memory with an input, so an element may be computed and written twice.
inline constexpr std::uint64_t kMayRecompute = 1;
/// Write aligned vectors past the cache. The caller must fence afterwards.
inline constexpr std::uint64_t kStreamStores = 2;

/// A bit for each of the first `kMemoInputs` inputs. Two such sets lie among the flags.
using InputSet = std::uint32_t;
inline constexpr std::size_t kMemoInputs = 24;
/// Inputs that are the same in each row. What is computed from them alone may be kept in the
/// workspace, for rows of up to `kMemoColumns`.
inline constexpr unsigned kSteadyShift = 8;
/// Those of them that were steady and the same in the last call on this workspace, which had at
/// least as many columns.
inline constexpr unsigned kUnchangedShift = kSteadyShift + kMemoInputs;
inline constexpr std::int64_t kMemoColumns = 4096;

inline constexpr std::int64_t kWorkspaceAlignment = 64;

/// A program longer than this is cut into functions of this length. LLVM's time and stack use grow
/// faster than the length of a function, and so stay in step with the length of the program.
inline constexpr std::size_t kLongestFunction = 512;

/// Computes `rows` rows of `columns` elements, both at least 1. For each operand, inputs first,
/// `data` has its first element, and `strides` has its step along a row and then from row to row,
/// in bytes. Nothing need be aligned but `workspace`, which is the calling thread's alone.
/// Returns the set of ir::Fault that it flagged.
using KernelFunction = std::uint8_t(char* const* data, const std::int64_t* strides,
                                    const std::uint64_t* uniforms, std::int64_t columns,
                                    std::int64_t rows, std::uint64_t flags, char* workspace);

inline constexpr const char* kKernelSymbol = "kernel";

}  // namespace lanewise::codegen::llvm
