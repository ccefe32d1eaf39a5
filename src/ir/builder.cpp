#include "ir/builder.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ir/interpreter.hpp"

namespace lanewise::ir {
namespace {

bool castable(DType from, DType to) {
  if (is_float8(from) || is_float8(to) || is_complex(from) || is_complex(to)) return false;
  if (is_half(from)) return to == DType::Float32;
  if (is_half(to)) return from == DType::Float32;
  if (!is_float(from) || !is_integer(to)) return true;
  return to == DType::Int32 || to == DType::Int64 || to == DType::UInt64;
}

}  // namespace

Id Builder::leaf(Primitive primitive, DType dtype, std::uint64_t bits) {
  return intern({primitive, dtype, {}, bits});
}

Id Builder::apply(Primitive primitive, DType dtype, std::initializer_list<Id> args,
                  std::uint64_t bits) {
  ensure(args.size() == arity(primitive), "a primitive has the wrong number of arguments");
  Node node{primitive, dtype, {}, bits};
  std::copy(args.begin(), args.end(), node.args.begin());
  return add(node);
}

Id Builder::copy(Node node, const Builder& source) {
  if (node.primitive == Primitive::Call)
    node.bits = ir::intern(program_, source.program_.routines[node.bits]);
  return arity(node.primitive) == 0 ? intern(node) : add(node);
}

Id Builder::add(const Node& node) {
  if (const auto same = identity(node)) return *same;
  if (!well_typed(node)) {
    throw InternalError(fmt::format("'{}' from {} to {} is ill-typed", name(node.primitive),
                                    (*this)[node.args[0]].dtype, node.dtype));
  }
  if (const auto constant = fold(node)) return *constant;
  return intern(node);
}

Id Builder::opaque(Id id) {
  if (varies_[id]) return id;
  const DType dtype = (*this)[id].dtype;
  const Id copy =
      intern({dtype == DType::Bool ? Primitive::Cast : Primitive::Bitcast, dtype, {id}});
  varies_[copy] = true;
  return copy;
}

std::uint64_t Builder::routine(const void* key, DType first, DType second,
                               FunctionRef<Program()> make) {
  const auto known = routines_.find({key, first, second});
  if (known != routines_.end()) return known->second;
  const Program made = make();
  ensure(made.nodes.size() <= kLongestRoutine && !made.has(Primitive::Flag),
         "a routine is not valid");
  return routines_[{key, first, second}] = ir::intern(program_, made);
}

Program Builder::finish(std::vector<Id> results) && {
  program_.results = std::move(results);
  return std::move(program_);
}

bool Builder::well_typed(const Node& node) const {
  const DType first = (*this)[node.args[0]].dtype;
  const auto all = [&](std::span<const Id> args, DType dtype) {
    return !is_narrow(dtype) && !is_complex(dtype) &&
           std::ranges::all_of(args, [&](Id id) { return (*this)[id].dtype == dtype; });
  };
  const bool uniform = all(node.arguments(), node.dtype);
  switch (node.primitive) {
    case Primitive::Add:
    case Primitive::Sub:
    case Primitive::Mul:
    case Primitive::Neg:
    case Primitive::Abs: return uniform && first != DType::Bool;
    case Primitive::Div: return uniform && (is_float(first) || is_unsigned(first));
    case Primitive::Floor:
    case Primitive::Ceil:
    case Primitive::Trunc:
    case Primitive::Round:
    case Primitive::Sqrt:
    case Primitive::Fma: return uniform && is_float(first);
    case Primitive::EstimateExp2:
    case Primitive::EstimateReciprocal: return uniform && first == DType::Float32;
    case Primitive::And:
    case Primitive::Or:
    case Primitive::Xor: return uniform && !is_float(first);
    case Primitive::Shl:
    case Primitive::Shr: return uniform && is_integer(first);
    case Primitive::MulHigh:
    case Primitive::LeadingZeros:
    case Primitive::CountOnes: return uniform && is_unsigned(first);
    case Primitive::Carry: return uniform;
    case Primitive::Reduce:
      return static_cast<Fold>(node.bits) >= Fold::ArgMax ? node.dtype == DType::Int64 : uniform;
    case Primitive::Load:
      return (*this)[node.args[0]].primitive == Primitive::Input && is_unsigned(node.dtype) &&
             is_unsigned((*this)[node.args[1]].dtype) && !varies_[node.args[2]] &&
             (*this)[node.args[2]].dtype == DType::UInt64;
    case Primitive::Call: {
      const Program& routine = program_.routines[node.bits];
      if (routine.nodes[routine.results[0]].dtype != node.dtype) return false;
      [[fallthrough]];
    }
    case Primitive::Flag:
      return first == DType::Bool && all(node.arguments().subspan(1, 1), node.dtype);
    case Primitive::Eq:
    case Primitive::Ne:
    case Primitive::Lt:
    case Primitive::Le: return all(node.arguments(), first) && node.dtype == DType::Bool;
    case Primitive::Select:
      return first == DType::Bool && all(node.arguments().subspan(1), node.dtype);
    case Primitive::Cast: return castable(first, node.dtype);
    case Primitive::Bitcast:
      return itemsize(first) == itemsize(node.dtype) && first != DType::Bool &&
             node.dtype != DType::Bool;
    case Primitive::Real:
    case Primitive::Imag: return is_complex(first) && node.dtype == part_dtype(first);
    case Primitive::Complex:
      return is_complex(node.dtype) && all(node.arguments(), part_dtype(node.dtype));
    default: return false;
  }
}

std::optional<Id> Builder::fold(const Node& node) {
  if (node.primitive == Primitive::Carry || node.primitive == Primitive::Flag ||
      node.primitive == Primitive::Reduce || is_complex(node.dtype))
    return std::nullopt;
  std::array<std::uint64_t, kMostArguments> values{};
  for (std::size_t i = 0; i < arity(node.primitive); ++i) {
    const Node& argument = (*this)[node.args[i]];
    if (argument.primitive != Primitive::Const) return std::nullopt;
    values[i] = argument.bits;
  }
  const auto [a, b, c, d] = values;
  return leaf(Primitive::Const, node.dtype,
              node.primitive == Primitive::Call
                  ? call(program_.routines[node.bits], c, d)
                  : evaluate(node, (*this)[node.args[0]].dtype, {a, b, c}));
}

std::optional<Id> Builder::with_constant_mask(const Node& node) const {
  for (const std::size_t side : {0U, 1U}) {
    const Node& mask = (*this)[node.args[side]];
    if (mask.primitive != Primitive::Const || is_float(mask.dtype)) continue;
    if (mask.bits != 0 && mask.bits != value_mask(mask.dtype)) continue;
    const bool decides = (mask.bits == 0) == (node.primitive == Primitive::And);
    return node.args[decides ? side : 1 - side];
  }
  return std::nullopt;
}

std::optional<Id> Builder::identity(const Node& node) const {
  const Node& first = (*this)[node.args[0]];
  switch (node.primitive) {
    case Primitive::Select:
      if (first.primitive == Primitive::Const) return node.args[first.bits != 0 ? 1 : 2];
      if (node.args[1] == node.args[2]) return node.args[1];
      break;
    case Primitive::Call:
    case Primitive::Flag:
      if (first.primitive == Primitive::Const && first.bits == 0) return node.args[1];
      break;
    case Primitive::Real:
    case Primitive::Imag:
      if (first.primitive != Primitive::Complex) break;
      return first.args[node.primitive == Primitive::Real ? 0 : 1];
    case Primitive::And:
    case Primitive::Or: return with_constant_mask(node);
    case Primitive::Cast:
    case Primitive::Bitcast: {
      if (first.dtype == node.dtype) return node.args[0];
      // There and back again, where the way there lost nothing.
      const bool lossless = node.primitive == Primitive::Bitcast || is_half(node.dtype);
      if (lossless && first.primitive == node.primitive &&
          (*this)[first.args[0]].dtype == node.dtype) {
        return first.args[0];
      }
      break;
    }
    default: break;
  }
  return std::nullopt;
}

Id Builder::intern(const Node& node) {
  const auto [entry, added] = known_.try_emplace(node, static_cast<Id>(program_.nodes.size()));
  if (added) {
    const auto args = node.arguments();
    varies_.push_back(node.primitive == Primitive::Input || node.primitive == Primitive::Carry ||
                      node.primitive == Primitive::Reduce ||
                      std::ranges::any_of(args, [&](Id arg) { return varies_[arg]; }));
    program_.nodes.push_back(node);
  }
  return entry->second;
}

}  // namespace lanewise::ir
