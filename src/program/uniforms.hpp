#pragma once

#include <map>
#include <set>

#include "call/plan_cache.hpp"

namespace lanewise::program {

/// The numbers that a launch gives a program, and the uniforms that its kernels get from them.
class UniformTable {
 public:
  /// Returns its number, as `Operand::stand_in` counts.
  std::uint32_t add_number(std::string name, Scalar sample);
  std::size_t numbers() const { return numbers_.size(); }
  const std::string& name_of(std::size_t number) const { return numbers_[number].name; }
  Scalar sample_of(std::size_t number) const { return numbers_[number].sample; }

  /// For a call as the function made it. Even if it is then fused or dropped, a launch's numbers
  /// must pass its checks and leave its dtypes as they are.
  void add_checks(const call::Call& call, const call::CachedPlan& plan);
  /// For a call that runs. Returns where its uniforms start. Calls that would compute the same ones
  /// share them.
  std::size_t add_kernel(const call::Call& call, const call::CachedPlan& plan);
  /// As the samples give them.
  std::span<const std::uint64_t> values() const { return values_; }

  /// Refuses a number that is not of the prepared kind.
  void check_kind(std::size_t number, Scalar value) const;
  /// Overwrites those of `values` that depend on the numbers, which may be of any kinds that give
  /// the same kernels. With the prepared kinds it allocates nothing.
  void update(std::span<const Scalar> numbers, std::uint64_t* values);

 private:
  struct Number {
    std::string name;
    Scalar sample;
  };

  /// A call that takes some of the numbers.
  struct Use {
    std::shared_ptr<const call::LoweredFormula> program;
    std::shared_ptr<const ops::Formula> formula;
    ops::Dialect dialect;
    Place place;
    /// As the call had them, but for their shapes.
    std::vector<Operand> operands;
    std::vector<std::uint64_t> table_words;
    /// Its place among the values. Nothing if it is only to be checked.
    std::optional<std::size_t> first;
  };

  using Key = std::vector<std::uint64_t>;

  void add_use(const call::Call& call, const call::CachedPlan& plan,
               std::optional<std::size_t> first);
  void compute(const Use& use, std::span<const Scalar> numbers, std::uint64_t* values);
  std::shared_ptr<const call::LoweredFormula> lower_again(const Use& use,
                                                          std::span<const Scalar> numbers) const;

  std::vector<Number> numbers_;
  std::vector<Use> uses_;
  std::vector<std::uint64_t> values_;
  std::set<Key> checked_;
  std::map<Key, std::size_t> firsts_;
  /// For the nodes of a host program, and then for results that go unused.
  std::vector<std::uint64_t> room_;
};

}  // namespace lanewise::program
