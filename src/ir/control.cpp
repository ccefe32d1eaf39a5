#include "ir/control.hpp"

#include "base/error.hpp"
#include "ir/split.hpp"

namespace lanewise::ir {
namespace {

/// `results` gives a routine's results from its inputs.
Value call_routine(Value condition, Value otherwise, const void* key, Value a, Value b,
                   FunctionRef<std::vector<Id>(Value, Value)> results) {
  Builder& caller = a.builder();
  const std::uint64_t routine = caller.routine(key, a.dtype(), b.dtype(), [&] {
    Builder builder;
    const Value first(builder, builder.leaf(Primitive::Input, a.dtype(), 0));
    const Value second(builder, builder.leaf(Primitive::Input, b.dtype(), 1));
    std::vector<Id> made = results(first, second);
    return prune(std::move(builder).finish(std::move(made)));
  });
  return {caller, caller.apply(Primitive::Call, otherwise.dtype(),
                               {condition.id(), otherwise.id(), a.id(), b.id()}, routine)};
}

}  // namespace

Value call_if(Value condition, Value otherwise, BinaryFunction* function, Value a, Value b) {
  if (condition.is_constant()) return condition.is(1) ? function(a, b) : otherwise;
  return call_routine(condition, otherwise, reinterpret_cast<const void*>(function), a, b,
                      [&](Value x, Value y) { return std::vector{function(x, y).id()}; });
}

Value call_if(Value condition, Value otherwise, UnaryFunction* function, Value a) {
  if (condition.is_constant()) return condition.is(1) ? function(a) : otherwise;
  // Every routine is given two inputs.
  return call_routine(condition, otherwise, reinterpret_cast<const void*>(function), a, a,
                      [&](Value x, Value /*same*/) { return std::vector{function(x).id()}; });
}

Value Loop::carry(Value first) {
  if (!first.present()) return first;
  Builder& builder = first.builder();
  return {builder, builder.apply(Primitive::Carry, first.dtype(), {first.id()}, carried_++)};
}

void Loop::repeat_while(Value again, std::initializer_list<Value> next) {
  results_ = {again.id()};
  for (const Value value : next) {
    if (value.present()) results_.push_back(value.id());
  }
  ensure(results_.size() == carried_ + 1 && carried_ <= kMostCarried, "a loop is not valid");
}

Value iterate_if(Value condition, Value otherwise, LoopFunction* function, Value a, Value b) {
  const auto results = [&](Value x, Value y) {
    Loop loop;
    std::vector all{function(loop, x, y).id()};
    all.insert(all.end(), loop.results().begin(), loop.results().end());
    return all;
  };
  return call_routine(condition, otherwise, reinterpret_cast<const void*>(function), a, b, results);
}

}  // namespace lanewise::ir
