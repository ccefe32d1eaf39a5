#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backends/counters.hpp"
#include "base/dtype.hpp"
#include "bridge/takeover.hpp"
#include "ops/formula.hpp"

namespace lanewise::takeover {

/// The formula of an overload, for the arguments that select it.
struct Variant {
  /// For each argument, the codes that it may have.
  std::vector<std::bitset<256>> accepts;
  /// On the host and on devices, where PyTorch treats some Python numbers differently.
  std::array<std::shared_ptr<const ops::Formula>, 2> formulas;
  /// On the host and on devices, the dtypes in which PyTorch's kernel gives the same bits.
  std::array<std::bitset<kDTypeCount>, 2> same_bits;
  /// Unless empty, the formula is written for the CPU and for these dtypes, as the highest of the
  /// inputs'. It then holds even for those that the overload leaves.
  std::bitset<kDTypeCount> dtypes;
  /// For a reduction, its formula for each choice of axes and of keeping them, as calls have come.
  /// Guarded by Lock::Decisions.
  mutable std::map<std::pair<std::uint64_t, bool>, std::shared_ptr<const ops::Formula>> by_rows;
};

/// Which calls with a tensor on a device an overload serves.
enum class OnDevice : std::uint8_t { All, WithoutHostTensors, None };

/// One overload of an ATen op, such as `add.out`. It is never destroyed.
struct Overload {
  /// Its place among all of them.
  std::uint64_t id = 0;
  /// Its op's place in a Scope.
  std::size_t op = 0;
  bool takes_lists = false;
  /// It serves only inputs that have one shape and one dtype.
  bool uniform = false;
  OnDevice on_device = OnDevice::All;
  /// It serves no input of these dtypes, but by a variant that is written for them.
  std::bitset<kDTypeCount> leaves;
  /// The first that accepts a call serves it.
  std::vector<Variant> variants;

  /// On the host and on devices, for each dtype, the work that PyTorch has done while no kernel was
  /// worth compiling.
  std::array<std::array<std::atomic<std::int64_t>, kDTypeCount>, 2> credit{};
  std::array<backends::Counter, static_cast<std::size_t>(bridge::Outcome::Count)> outcomes{};
  /// Why its last compile failed. Guarded by Lock::Decisions.
  std::string failure;
};

}  // namespace lanewise::takeover
