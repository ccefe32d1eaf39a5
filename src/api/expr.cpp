#include <atomic>

#include "base/error.hpp"
#include "lanewise/pointwise.hpp"
#include "ops/formula.hpp"

namespace lanewise {
namespace detail {

/// The formula that this thread is tracing, for as long as this object lives.
class Tracer {
 public:
  Tracer(std::string name, std::vector<std::string> parameters)
      : builder_(std::move(name), std::move(parameters)), outer_(std::exchange(innermost, this)) {}
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { innermost = outer_; }

  static Tracer& current() {
    if (innermost == nullptr) refuse(ErrorKind::Type, "an op is used outside lanewise::pointwise");
    return *innermost;
  }

  ops::FormulaBuilder& builder() { return builder_; }

  Expr expr(ops::StepId step) const { return {id_, step}; }

  std::vector<Expr> exprs(std::span<const ops::StepId> steps) const {
    std::vector<Expr> values;
    for (const ops::StepId step : steps) values.push_back(expr(step));
    return values;
  }

  /// With `optional`, an omitted argument is let through.
  std::vector<ops::StepId> steps(std::span<const Expr> values, bool optional = false) {
    std::vector<ops::StepId> found;
    for (const Expr& value : values) {
      if (value.constant_) {
        found.push_back(builder_.constant(*value.constant_));
      } else if (value.tracer_ == id_) {
        found.push_back(value.step_);
      } else if (value.tracer_ != 0) {
        refuse(ErrorKind::Type, "a traced value is used outside the formula that it came from");
      } else if (optional) {
        found.push_back(ops::kOmitted);
      } else {
        refuse(ErrorKind::Type, "std::nullopt is used as a value in a formula");
      }
    }
    return found;
  }

  Expr random(bool is_normal, const Expr& seed, DType dtype) {
    const ops::StepId key = steps({&seed, 1}).front();
    return expr(builder_.random({is_normal, draws_++}, dtype, key, builder_.index(std::nullopt)));
  }

  /// Each call of a formula makes draws of its own.
  std::vector<Expr> call(const ops::Formula& formula, std::span<const Expr> args) {
    const std::vector<ops::StepId> results = builder_.call(formula, steps(args), draws_);
    for (const ops::Step& step : formula.steps)
      draws_ += step.kind == ops::Step::Kind::Random ? 1 : 0;
    return exprs(results);
  }

 private:
  static inline thread_local Tracer* innermost = nullptr;
  static inline std::atomic<std::uint64_t> last_id = 0;

  ops::FormulaBuilder builder_;
  Tracer* outer_;
  std::uint32_t draws_ = 0;
  std::uint64_t id_ = ++last_id;
};

}  // namespace detail

using detail::Tracer;

Expr cast(const Expr& input, DType dtype) {
  Tracer& tracer = Tracer::current();
  return tracer.expr(tracer.builder().cast(tracer.steps({&input, 1}).front(), dtype));
}

Expr cast_like(const Expr& input, const Expr& model) {
  Tracer& tracer = Tracer::current();
  const auto steps = tracer.steps(std::array{input, model});
  return tracer.expr(tracer.builder().cast_like(steps[0], steps[1]));
}

std::vector<Expr> promote(std::initializer_list<Expr> values, Category at_least) {
  Tracer& tracer = Tracer::current();
  return tracer.exprs(tracer.builder().promote(tracer.steps(values), at_least));
}

Expr index(std::optional<int> dimension) {
  Tracer& tracer = Tracer::current();
  return tracer.expr(tracer.builder().index(dimension));
}

Expr lookup(const Expr& table, std::initializer_list<Expr> indices) {
  Tracer& tracer = Tracer::current();
  const ops::StepId step = tracer.steps({&table, 1}).front();
  return tracer.expr(tracer.builder().lookup(step, tracer.steps(indices), ops::Bounds::FromEnd));
}

Expr rand(const Expr& seed, DType dtype) {
  return Tracer::current().random(false, seed, dtype);
}

Expr randn(const Expr& seed, DType dtype) {
  return Tracer::current().random(true, seed, dtype);
}

Expr grad(const Expr& output, const Expr& input, const Expr& grad_output) {
  Tracer& tracer = Tracer::current();
  const auto steps = tracer.steps(std::array{output, input, grad_output});
  return tracer.expr(tracer.builder().gradient(steps[0], steps[1], steps[2]));
}

namespace detail {

Expr apply(std::string_view op, std::initializer_list<Expr> args) {
  Tracer& tracer = Tracer::current();
  return tracer.expr(tracer.builder().apply(ops::find_op(op), tracer.steps(args, true)));
}

Expr update(std::string_view op, const Expr& target, const Expr& other) {
  Tracer& tracer = Tracer::current();
  const auto steps = tracer.steps(std::array{target, other});
  return tracer.expr(tracer.builder().update(ops::find_op(op), steps[0], steps[1]));
}

FormulaPointer trace(std::string name, std::size_t inputs, const Function& function) {
  std::vector<std::string> parameters;
  for (std::size_t i = 0; i < inputs; ++i) parameters.push_back(std::to_string(i));
  Tracer tracer(std::move(name), std::move(parameters));
  std::vector<Expr> args;
  for (std::size_t i = 0; i < inputs; ++i) args.push_back(tracer.expr(static_cast<ops::StepId>(i)));
  std::vector<ops::StepId> results = tracer.steps(function(args));
  return std::move(tracer.builder()).finish(std::move(results));
}

std::vector<Expr> call_traced(const ops::Formula& formula, std::span<const Expr> args) {
  return Tracer::current().call(formula, args);
}

}  // namespace detail
}  // namespace lanewise
