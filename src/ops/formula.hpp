#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lanewise/scalar.hpp"
#include "ops/op.hpp"

namespace lanewise::ops {

struct Reduction;

/// A step's position in its formula.
using StepId = std::int32_t;
/// Stands for an optional argument that was left out.
inline constexpr StepId kOmitted = -1;

using StepIds = std::array<StepId, kMostParameters>;

/// Those after the given ones are omitted.
constexpr StepIds step_ids(std::initializer_list<StepId> given) {
  StepIds all{};
  all.fill(kOmitted);
  std::copy(given.begin(), given.end(), all.begin());
  return all;
}

/// One of a formula's random numbers.
struct Draw {
  /// From the standard normal distribution. Otherwise uniform in [0, 1).
  bool is_normal = false;
  /// Tells it from the formula's other draws.
  std::uint32_t ordinal = 0;
};

/// What a lookup makes of an index that is outside its table.
enum class Bounds : std::uint8_t {
  /// A negative index counts from the end, and any other is an error.
  FromEnd,
  Strict,
  /// As Strict, with the error of PyTorch's `gather`.
  Gather,
  /// It gives the last element, so the kernel cannot fail.
  Last,
};
inline constexpr std::array<std::string_view, 4> kBoundsNames{"from_end", "strict", "gather",
                                                              "last"};

struct Step {
  enum class Kind : std::uint8_t {
    /// The argument of the call with this step's number. These steps come first.
    Parameter,
    Constant,
    /// `op` on `args`.
    Apply,
    /// `args[0]` as `dtype`, or as the dtype of `args[1]` if that is given.
    Cast,
    /// What `args[1]` holds after an operator such as `+=` has computed `args[0]`.
    Update,
    /// `args[0]` under another name, which has a gradient of its own.
    Alias,
    /// The same, but no gradient passes through it.
    Detach,
    /// `args[0]`, as a link of a chain whose dtypes are promoted together. `args[1]` is the link
    /// before it. A Cast like the last link has their common dtype, in at least `least`.
    Link,
    /// The element's index along `dimension`.
    Index,
    /// `draw` in `dtype`, for the seed `args[0]` and the position `args[1]`.
    Random,
    /// The element of the table `args[0]` at the indices after it, one for each dimension.
    Lookup,
    /// The gradient of `args[1]`, where that of `args[0]` is `args[2]`.
    Gradient,
    /// `args[0]`, as a later call would load it from an array of `dtype`. So it is rounded, and no
    /// op takes a shortcut for what it is known to be.
    Seam,
    /// `reduction` of `args[0]` over the formula's rows, with `args[1]` as its setting.
    Reduce,
  };

  Kind kind = Kind::Parameter;
  DType dtype = DType::Bool;
  Category least = Category::Bool;
  /// For a seam: the array would be 0-d.
  bool is_zero_dim = false;
  std::optional<int> dimension{};
  StepIds args = step_ids({});
  const Op* op = nullptr;
  Scalar constant{};
  Draw draw{};
  const Reduction* reduction = nullptr;
  Bounds bounds = Bounds::FromEnd;
};

/// What the strides of new results follow, in place of the formula's own steps.
struct StridesFrom {
  /// As those of a copy of one parameter. Otherwise as those of one op on these, or with none,
  /// row-major.
  bool is_copy = false;
  std::vector<StepId> parameters;
};

/// The rows of a formula that reduces. A row is the elements that differ only along some axes.
struct Rows {
  /// Bit 0 stands for the last dimension of the inputs' broadcast shape, bit 1 for the one before.
  std::uint64_t axes = 0;
  /// A reduced result has these axes, with size 1. Otherwise it lacks them.
  bool keeps_dims = true;
  /// For each result: it has only the value at the first element of each row.
  std::vector<bool> is_reduced{};

  /// For a dimension, counted from the first, of a shape of this rank.
  bool has(std::size_t dim, std::size_t rank) const { return (axes >> (rank - 1 - dim) & 1U) != 0; }
};

/// A parameter that is read at computed indices.
struct Table {
  std::size_t parameter = 0;
  std::size_t rank = 0;
  /// It is also read element by element. Otherwise it has no part in the shape of the results.
  bool is_broadcast = false;
};

/// A traced function, before any dtype is known. Python and C++ both trace to this. Immutable.
struct Formula : std::enable_shared_from_this<Formula> {
  /// Never reused in a process, so it can key a cache that outlives the formula.
  std::uint64_t id = 0;
  /// The names appear in messages and never in generated code.
  std::string name;
  std::vector<std::string> parameters;
  std::vector<Step> steps;
  std::vector<StepId> results;
  std::optional<StridesFrom> strides;
  std::optional<Rows> rows;
  std::vector<Table> tables;

  /// Null unless the parameter is a table.
  const Table* table_at(std::size_t parameter) const;
  /// The step that this one is another name for, or else this one.
  StepId original_of(StepId step) const;
  /// How a message names an operand: inputs come first, then outputs, then indices.
  std::string operand_name(std::size_t operand) const;
};

/// Records a trace, and refuses one that passes the limits as soon as it does.
class FormulaBuilder {
 public:
  /// Parameter `i` is step `i`.
  FormulaBuilder(std::string name, std::vector<std::string> parameters);

  /// One more, which is found to be needed on the way. `finish` moves it before the other steps.
  StepId add_parameter(std::string name);
  StepId constant(Scalar value);
  /// Arguments past the last one are omitted.
  StepId apply(const Op& op, std::span<const StepId> args);
  StepId cast(StepId value, DType dtype);
  StepId cast_like(StepId value, StepId model);
  /// `target op= other`. An array keeps its dtype, as it does in the frameworks.
  StepId update(const Op& op, StepId target, StepId other);
  /// What `target` holds once an op in place has computed `value`.
  StepId assign(StepId target, StepId value);
  StepId alias(StepId value);
  StepId detach(StepId value);
  /// Each value in the dtype that all of them promote to, raised to the category `least`.
  std::vector<StepId> promote(std::span<const StepId> values, Category least);
  /// One link of such a chain. `previous` is omitted for the first.
  StepId link(StepId value, StepId previous, Category least);
  /// With no dimension, the element's position in row-major order.
  StepId index(std::optional<int> dimension);
  /// `table` is a parameter, or another name for one.
  StepId lookup(StepId table, std::span<const StepId> indices, Bounds bounds);
  StepId random(Draw draw, DType dtype, StepId seed, StepId position);
  /// The gradient of `input`, where that of `output` is `seed`.
  StepId gradient(StepId output, StepId input, StepId seed);
  StepId seam(StepId value, DType dtype, bool is_zero_dim);
  /// Copies in the steps of another formula, but not its rows, and returns its results. The
  /// ordinals of its draws rise by `earlier_draws`.
  std::vector<StepId> call(const Formula& callee, std::span<const StepId> args,
                           std::uint32_t earlier_draws = 0);
  /// The formula must be given rows before it is finished.
  StepId reduce(const Reduction& reduction, StepId value, StepId setting = kOmitted);

  void take_strides_from(StridesFrom source);
  void set_rows(Rows rows) { formula_.rows = std::move(rows); }

  std::shared_ptr<const Formula> finish(std::vector<StepId> results) &&;

 private:
  StepId append(const Step& step);
  void check_recorded(StepId id) const;
  void put_parameters_first();
  void find_tables();

  Formula formula_;
  std::size_t operations_ = 0;
  bool has_late_parameters_ = false;
};

/// The formula of one reduction of its first parameter. Its setting, if it has one, is the second.
/// With a `dtype`, the argument is cast to that first, and so is the result.
std::shared_ptr<const Formula> reduction_formula(std::string_view name, std::uint64_t axes,
                                                 bool keeps_dims, std::optional<DType> dtype);

}  // namespace lanewise::ops
