#include "ops/spelling.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/names.hpp"
#include "ops/reductions.hpp"

namespace lanewise::ops {
namespace {

constexpr std::array<std::string_view, 4> kCategories{"bool", "integer", "float", "complex"};
/// Of the array that a seam stands for.
constexpr std::array<std::string_view, 2> kStandings{"array", "0-d"};

/// Of the axes of a reduced result, and then of each result.
constexpr std::array<std::string_view, 2> kAxesAre{"dropped", "kept"};
constexpr std::array<std::string_view, 2> kResultIs{"whole", "reduced"};

std::string with_steps(std::string head, std::span<const StepId> ids) {
  for (const StepId id : ids) head += id == kOmitted ? " _" : fmt::format(" {}", id);
  return head;
}

std::string clause_of(const Step& step) {
  const auto with_args = [&](std::string head, std::size_t count) {
    return with_steps(std::move(head), std::span(step.args).first(count));
  };
  switch (step.kind) {
    case Step::Kind::Constant: {
      const Scalar& value = step.constant;
      return fmt::format("const {} {} {:x}{}", value.dtype, name_in(kNumberKinds, value.kind),
                         value.bits,
                         is_complex(value.dtype) ? fmt::format(" {:x}", value.imaginary) : "");
    }
    case Step::Kind::Apply: return with_args(fmt::format("op {}", step.op->name), step.op->arity());
    case Step::Kind::Cast:
      return step.args[1] == kOmitted ? with_args(fmt::format("cast {}", step.dtype), 1)
                                      : with_args("cast_like", 2);
    case Step::Kind::Update: return with_args("update", 2);
    case Step::Kind::Alias: return with_args("alias", 1);
    case Step::Kind::Detach: return with_args("detach", 1);
    case Step::Kind::Link:
      return with_args(fmt::format("link {}", name_in(kCategories, step.least)), 2);
    case Step::Kind::Index:
      return step.dimension ? fmt::format("index {}", *step.dimension) : "index _";
    case Step::Kind::Random:
      return with_args(fmt::format("{} {} {}", step.draw.is_normal ? "randn" : "rand", step.dtype,
                                   step.draw.ordinal),
                       2);
    case Step::Kind::Lookup:
      return with_args(
          fmt::format("lookup {}", name_in(kBoundsNames, step.bounds)),
          kMostParameters - static_cast<std::size_t>(std::ranges::count(step.args, kOmitted)));
    case Step::Kind::Gradient: return with_args("grad", 3);
    case Step::Kind::Seam:
      return with_args(fmt::format("seam {} {}", step.dtype, kStandings[step.is_zero_dim ? 1 : 0]),
                       1);
    case Step::Kind::Reduce: return with_args(fmt::format("reduce {}", step.reduction->name), 2);
    case Step::Kind::Parameter: break;
  }
  throw InternalError("a parameter has no clause");
}

/// The words of one clause, which may refer to the first `steps` steps.
class Clause {
 public:
  Clause(std::string_view words, std::size_t steps) : rest_(words), steps_(steps) {}

  bool ended() const { return rest_.find_first_not_of(' ') == std::string_view::npos; }

  void end() {
    if (!ended()) refuse(ErrorKind::Value, "{} is one word too many", in_quotes(word()));
  }

  std::string_view word() {
    if (ended()) refuse(ErrorKind::Value, "a word is missing");
    rest_.remove_prefix(rest_.find_first_not_of(' '));
    return take_until(rest_, ' ');
  }

  /// Takes the next word only if it is `_`.
  bool omitted() {
    Clause ahead = *this;
    if (!ended() && ahead.word() != "_") return false;
    *this = ahead;
    return true;
  }

  template <class Integer>
  Integer integer(int base = 10) {
    const std::string_view digits = word();
    Integer value = 0;
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (error != std::errc{} || stop != digits.end())
      refuse(ErrorKind::Value, "{} is not a number in range", in_quotes(digits));
    return value;
  }

  StepId step() {
    const auto id = integer<std::size_t>();
    if (id >= steps_) refuse(ErrorKind::Value, "step {} is not an earlier one", id);
    return static_cast<StepId>(id);
  }

  StepId step_or_omitted() { return omitted() ? kOmitted : step(); }

  std::vector<StepId> steps() {
    std::vector<StepId> ids;
    while (!ended()) ids.push_back(step());
    return ids;
  }

 private:
  std::string_view rest_;
  std::size_t steps_;
};

Scalar read_constant(Clause& clause) {
  const std::string_view dtype = clause.word();
  Scalar value = read_number_type(dtype, clause.word());
  value.bits = clause.integer<std::uint64_t>(16);
  if (is_complex(value.dtype)) value.imaginary = clause.integer<std::uint64_t>(16);
  if ((value.bits | value.imaginary) > value_mask(part_dtype(value.dtype)))
    refuse(ErrorKind::Value, "the bits do not fit {}", value.dtype);
  return value;
}

StepId read_random(bool is_normal, Clause& clause, FormulaBuilder& builder) {
  const DType dtype = find_dtype(clause.word());
  const Draw draw{is_normal, clause.integer<std::uint32_t>()};
  const StepId seed = clause.step();
  return builder.random(draw, dtype, seed, clause.step());
}

StepId read_lookup(Clause& clause, FormulaBuilder& builder) {
  const auto bounds = find_named<Bounds>(kBoundsNames, clause.word(), "a kind of bounds");
  const StepId table = clause.step();
  return builder.lookup(table, clause.steps(), bounds);
}

StepId read_step(std::string_view verb, Clause& clause, FormulaBuilder& builder) {
  if (verb == "const") return builder.constant(read_constant(clause));
  if (verb == "alias") return builder.alias(clause.step());
  if (verb == "detach") return builder.detach(clause.step());
  if (verb == "rand" || verb == "randn") return read_random(verb == "randn", clause, builder);
  if (verb == "lookup") return read_lookup(clause, builder);
  if (verb == "index")
    return builder.index(clause.omitted() ? std::nullopt : std::optional(clause.integer<int>()));
  if (verb == "op") {
    const Op& op = find_op(clause.word());
    std::vector<StepId> args(op.arity());
    for (StepId& arg : args) arg = clause.step_or_omitted();
    return builder.apply(op, args);
  }
  if (verb == "cast") {
    const DType dtype = find_dtype(clause.word());
    return builder.cast(clause.step(), dtype);
  }
  if (verb == "seam") {
    const DType dtype = find_dtype(clause.word());
    const bool is_zero_dim = find_named<int>(kStandings, clause.word(), "a kind of array") == 1;
    return builder.seam(clause.step(), dtype, is_zero_dim);
  }
  if (verb == "reduce") {
    const Reduction& reduction = find_reduction(clause.word());
    const StepId value = clause.step();
    return builder.reduce(reduction, value, clause.step_or_omitted());
  }
  if (verb == "link") {
    const auto least = find_named<Category>(kCategories, clause.word(), "a category");
    const StepId value = clause.step();
    return builder.link(value, clause.step_or_omitted(), least);
  }
  if (verb != "cast_like" && verb != "update" && verb != "grad")
    refuse(ErrorKind::Value, "{} is no kind of step", in_quotes(verb));
  const StepId first = clause.step();
  const StepId second = clause.step();
  if (verb == "grad") return builder.gradient(first, second, clause.step());
  return verb == "update" ? builder.assign(second, first) : builder.cast_like(first, second);
}

std::string clause_of(const Rows& rows) {
  std::string clause = fmt::format("rows {:x} {}", rows.axes, kAxesAre[rows.keeps_dims ? 1 : 0]);
  for (const bool is_reduced : rows.is_reduced)
    clause += fmt::format(" {}", kResultIs[is_reduced ? 1 : 0]);
  return clause;
}

Rows read_rows(Clause& clause) {
  Rows rows{clause.integer<std::uint64_t>(16)};
  rows.keeps_dims = place_of(kAxesAre, clause.word(), "what becomes of axes") == 1;
  while (!clause.ended())
    rows.is_reduced.push_back(place_of(kResultIs, clause.word(), "a kind of result") == 1);
  return rows;
}

std::vector<std::string> read_inputs(Clause clause, std::vector<std::string> names) {
  if (clause.word() != "inputs") refuse(ErrorKind::Value, "it does not begin with 'inputs'");
  const auto count = clause.integer<std::uint8_t>();
  clause.end();
  while (names.size() < count) names.push_back(std::to_string(names.size()));
  names.resize(count);
  return names;
}

}  // namespace

std::string spell(const Formula& formula) {
  std::string spelling = fmt::format("inputs {}; ", formula.parameters.size());
  for (const Step& step : std::span(formula.steps).subspan(formula.parameters.size()))
    spelling += clause_of(step) + "; ";
  if (const auto& strides = formula.strides)
    spelling +=
        with_steps(strides->is_copy ? "copy_strides" : "strides", strides->parameters) + "; ";
  if (formula.rows) spelling += clause_of(*formula.rows) + "; ";
  return spelling + with_steps("return", formula.results);
}

std::shared_ptr<const Formula> read_formula(std::string_view spelling, std::string name,
                                            std::vector<std::string> parameters) {
  std::size_t place = 1;
  try {
    parameters = read_inputs({take_until(spelling, ';'), 0}, std::move(parameters));
    const std::size_t inputs = parameters.size();
    FormulaBuilder builder(std::move(name), std::move(parameters));
    for (std::size_t steps = inputs; ++place, !spelling.empty();) {
      const std::string_view words = take_until(spelling, ';');
      Clause clause(words, steps);
      const std::string_view verb = clause.word();
      if (verb == "return") {
        if (!spelling.empty()) refuse(ErrorKind::Value, "there is more after 'return'");
        return std::move(builder).finish(clause.steps());
      }
      if (verb == "strides" || verb == "copy_strides") {
        builder.take_strides_from({verb == "copy_strides", clause.steps()});
      } else if (verb == "rows") {
        builder.set_rows(read_rows(clause));
      } else {
        read_step(verb, clause, builder);
        ++steps;
      }
      clause.end();
    }
    refuse(ErrorKind::Value, "'return' is missing");
  } catch (const Error& error) {
    refuse(ErrorKind::Value, "clause {} of the formula: {}", place, error.what());
  }
}

Scalar read_number_type(std::string_view dtype, std::string_view kind) {
  const Scalar type{find_dtype(dtype),
                    find_named<Scalar::Kind>(kNumberKinds, kind, "a kind of number")};
  const bool is_widest = type.dtype == DType::Bool || itemsize(part_dtype(type.dtype)) == 8;
  if (type.kind == Scalar::Kind::Huge ? type.dtype != DType::Float64
                                      : type.kind == Scalar::Kind::Weak && !is_widest) {
    refuse(ErrorKind::Value, "no {} number has dtype {}", kind, dtype);
  }
  return type;
}

}  // namespace lanewise::ops
