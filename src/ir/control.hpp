#pragma once

#include "ir/value.hpp"

// Branches and loops. Both are routines, so the program that uses them stays straight-line code.
namespace lanewise::ir {

using UnaryFunction = Value(Value a);
using BinaryFunction = Value(Value a, Value b);

/// `function(a, b)` where `condition` holds, and elsewhere `otherwise`. A vector in which it holds
/// for no element pays only for the test, and all the uses of one function share its code.
Value call_if(Value condition, Value otherwise, BinaryFunction* function, Value a, Value b);
Value call_if(Value condition, Value otherwise, UnaryFunction* function, Value a);

/// The state of a routine that loops.
class Loop {
 public:
  /// A value that is `first` in the first pass. One that is not present is passed over.
  Value carry(Value first);
  /// Makes another pass while `again` holds, with a next value for each carried one, in their
  /// order. The routine's result is that of the pass in which it does not.
  void repeat_while(Value again, std::initializer_list<Value> next);

  const std::vector<Id>& results() const { return results_; }

 private:
  std::uint64_t carried_ = 0;
  std::vector<Id> results_;
};

using LoopFunction = Value(Loop& loop, Value a, Value b);

Value iterate_if(Value condition, Value otherwise, LoopFunction* function, Value a, Value b);

/// The result has the dtype of `a`.
inline Value iterate(LoopFunction* function, Value a, Value b) {
  return iterate_if(a.truth(true), a, function, a, b);
}

}  // namespace lanewise::ir
