#pragma once

#include "ir/program.hpp"

// The passes that take a part of a program.
namespace lanewise::ir {

/// A program cut into what is the same for every element and what is not.
struct Split {
  /// Runs once per call, over the original uniforms. Its results are the kernel's uniforms, then
  /// the original program's host results.
  Program host;
  /// Runs for each element. Its inputs are numbered anew, without those that it does not read.
  Program kernel;
  /// The original number of each of the kernel's inputs, in rising order.
  std::vector<std::uint32_t> inputs;
};

/// Drops the nodes and the routines that no result needs.
Program prune(const Program& program);

/// Numbers the inputs anew, with no gaps. Returns the number that each had, in rising order.
std::vector<std::uint32_t> renumber_inputs(Program& program);

/// Moves all work on uniforms alone to the host and drops dead nodes. A device then needs no
/// float64 for Python's arithmetic, and `x + 1` and `x + 1.0` share one kernel. The last
/// `host_results` results of `program` depend on no input and are wanted on the host.
Split split(const Program& program, std::size_t host_results);

}  // namespace lanewise::ir
