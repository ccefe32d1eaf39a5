#pragma once

#include "ir/program.hpp"

namespace lanewise::ir {

/// A program that reduces, as passes over a row. Each pass is a kernel without reductions, and then
/// folds. Softmax has three: the maximum, the sum of exponentials, and the quotients.
///
/// Every Id here is a node of the program that was cut.
struct Passes {
  /// Where a value lies between kernels.
  enum class Home : std::uint8_t {
    /// An Input. A kernel that runs once for each row takes the row's first element.
    Array,
    /// One value for each row.
    Row,
    /// One value for each element, which an element kernel has stored.
    Tile,
  };

  struct Source {
    Id id;
    Home home;
  };

  /// It has nothing to do if its program has no results.
  struct Kernel {
    Program program;
    std::vector<Source> inputs;
    /// The program's first results, which later steps read.
    std::vector<Id> stored;
    /// For each input: it is a table or the rows' length, and so the same for every row.
    std::vector<bool> is_fixed{};

    bool is_idle() const { return program.results.empty(); }
  };

  struct Reduce {
    Id id;
    Fold fold;
    Source argument;
  };

  struct Pass {
    /// Computes what `per_element` needs from earlier folds.
    Kernel per_row;
    /// In the last pass, its further results are the outputs that are not reduced, in order.
    Kernel per_element;
    std::vector<Reduce> folds;
  };

  std::vector<Pass> passes;
  /// Computes the reduced outputs, unless they are folds.
  Kernel finish;
};

/// `is_reduced` says which results have one value for each row. If it `keeps` values, a pass reads
/// the costly ones that an earlier pass computed, which takes room for a whole row. Otherwise it
/// computes that again. The order of everything is the same on every machine.
Passes cut_passes(const Program& program, const std::vector<bool>& is_reduced, bool keeps);

}  // namespace lanewise::ir
