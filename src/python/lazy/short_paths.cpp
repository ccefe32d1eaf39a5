#include "python/lazy/short_paths.hpp"

#include <nanobind/stl/string_view.h>

#include <atomic>
#include <map>

#include "python/arrays/numpy_api.hpp"
#include "python/errors.hpp"
#include "python/lazy/formulas.hpp"
#include "python/lazy/session.hpp"
#include "runtime/cpu/thread_pool.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;
using numpy::fields_of;

/// Of a vectorcall. There is a positional argument, and all of those are claimed.
struct GivenArguments {
  std::span<PyObject* const> positional;
  /// The names of the values that follow, or null.
  PyObject* keywords;

  bool has_only(std::size_t count) const {
    return keywords == nullptr && positional.size() == count;
  }
};

struct ShortPath {
  /// NumPy's, for the function and for the method.
  const char* name;
  /// Null for a call that is left to Python.
  nb::object (*attempt)(Session& session, const ShortPath& path, const GivenArguments& given);
  /// A reduction's name in the op table.
  const char* reduction = nullptr;
};

nb::object attempt_copy(Session& session, const ShortPath& /*path*/, const GivenArguments& given) {
  PyObject* real = real_of(given.positional[0]);
  if (!given.has_only(1) || !PyArray_IS_C_CONTIGUOUS(as_array(real))) return {};
  return session.defer(*cast_between(real, real), given.positional, nullptr);
}

nb::object attempt_where(Session& session, const ShortPath& /*path*/, const GivenArguments& given) {
  static const ops::Formula& where = *formula_named("where");
  return given.has_only(3) ? session.defer(where, given.positional, nullptr) : nb::object();
}

nb::object attempt_clip(Session& session, const ShortPath& /*path*/, const GivenArguments& given) {
  static const ops::Formula& clip = *formula_named("clip");
  const LazyArray* lazy = as_lazy(given.positional[0]);
  const bool fits = given.has_only(3) && lazy != nullptr && !PyArray_ISBOOL(as_array(lazy->real)) &&
                    std::ranges::all_of(given.positional, is_operand);
  return fits ? session.defer(clip, given.positional, nullptr) : nb::object();
}

nb::object attempt_take(Session& /*session*/, const ShortPath& /*path*/,
                        const GivenArguments& given) {
  return given.has_only(2) ? defer_lookup(given.positional[0], given.positional[1]) : nb::object();
}

struct ReducedAxes {
  /// Bit 0 is the last axis.
  std::uint64_t mask;
  bool are_kept;
};

/// Nothing unless the call gives only `keepdims` and one axis, or reduces all of a row-major array.
std::optional<ReducedAxes> read_axes(const GivenArguments& given, PyObject* real) {
  const std::size_t count = given.positional.size();
  PyObject* axis = count == 2 ? given.positional[1] : Py_None;
  PyObject* keepdims = Py_False;
  for (Py_ssize_t i = 0; given.keywords != nullptr && i < PyTuple_GET_SIZE(given.keywords); ++i) {
    const std::string_view keyword =
        nb::borrow<nb::str>(PyTuple_GET_ITEM(given.keywords, i)).c_str();
    const bool is_axis = keyword == "axis" && count == 1;
    if (!is_axis && keyword != "keepdims") return std::nullopt;
    (is_axis ? axis : keepdims) = *(given.positional.data() + count + i);
  }
  const int rank = fields_of(real).nd;
  if (count > 2 || !PyBool_Check(keepdims) || rank == 0 || std::cmp_greater(rank, kMaxRank))
    return std::nullopt;
  if (axis == Py_None && (rank == 1 || PyArray_IS_C_CONTIGUOUS(as_array(real))))
    return ReducedAxes{~std::uint64_t{0} >> static_cast<unsigned>(64 - rank), keepdims == Py_True};
  if (!PyLong_CheckExact(axis)) return std::nullopt;
  int overflow = 0;
  const std::int64_t given_axis = PyLong_AsLongAndOverflow(axis, &overflow);
  if (overflow != 0 || given_axis < -rank || given_axis >= rank) return std::nullopt;
  const auto from_last = static_cast<unsigned>((given_axis < 0 ? -1 : rank - 1) - given_axis);
  return ReducedAxes{std::uint64_t{1} << from_last, keepdims == Py_True};
}

const ops::Formula& reduction_of(const ShortPath& path, ReducedAxes axes) {
  using Key = std::tuple<const ShortPath*, std::uint64_t, bool>;
  static auto& known = *new std::map<Key, std::shared_ptr<const ops::Formula>>;
  auto& formula = known[{&path, axes.mask, axes.are_kept}];
  if (!formula)
    formula = ops::reduction_formula(path.reduction, axes.mask, axes.are_kept, std::nullopt);
  return *formula;
}

nb::object attempt_reduction(Session& session, const ShortPath& path, const GivenArguments& given) {
  const LazyArray* lazy = as_lazy(given.positional[0]);
  const auto axes = lazy != nullptr ? read_axes(given, lazy->real) : std::nullopt;
  if (!axes || !session.may_defer(size_of(lazy->real))) return {};
  const ops::Formula& formula = reduction_of(path, *axes);
  const nb::int_ ddof(0);
  const std::array inputs{given.positional[0], ddof.ptr()};
  nb::object result =
      session.defer(formula, std::span(inputs).first(formula.parameters.size()), nullptr);
  if (!result.is_valid() || fields_of(real_of(result.ptr())).nd != 0) return result;
  return result[nb::tuple()];
}

constexpr auto kShortPaths = std::to_array<ShortPath>({
    {"all", attempt_reduction, "all"},
    {"amax", attempt_reduction, "amax"},
    {"amin", attempt_reduction, "amin"},
    {"any", attempt_reduction, "any"},
    {"argmax", attempt_reduction, "argmax"},
    {"argmin", attempt_reduction, "argmin"},
    {"clip", attempt_clip},
    {"copy", attempt_copy},
    {"max", attempt_reduction, "amax"},
    {"mean", attempt_reduction, "mean"},
    {"min", attempt_reduction, "amin"},
    {"prod", attempt_reduction, "prod"},
    {"std", attempt_reduction, "std"},
    {"sum", attempt_reduction, "sum"},
    {"take", attempt_take},
    {"var", attempt_reduction, "var"},
    {"where", attempt_where},
});

/// `self` is a tuple of a place in kShortPaths, and the function that takes every other call.
PyObject* call_by_short_path(PyObject* self, PyObject* const* args, Py_ssize_t count,
                             PyObject* keywords) {
  return at_boundary([&] {
    const std::span positional(args, static_cast<std::size_t>(count));
    Session* session = Session::current();
    if (session != nullptr && std::ranges::none_of(positional, is_selection)) {
      std::ranges::for_each(positional, claim);
      const ShortPath& path = kShortPaths[PyLong_AsSize_t(PyTuple_GET_ITEM(self, 0))];
      nb::object result = std::ranges::any_of(positional, as_lazy)
                              ? path.attempt(*session, path, {positional, keywords})
                              : nb::object();
      if (result.is_valid()) return result;
    }
    return checked(
        PyObject_Vectorcall(PyTuple_GET_ITEM(self, 1), args, positional.size(), keywords));
  });
}

nb::object with_short_path(std::string_view name, nb::handle fallback) {
  static std::array<PyMethodDef, kShortPaths.size()> definitions{};
  const auto place = static_cast<std::size_t>(
      std::ranges::find(kShortPaths, name, &ShortPath::name) - kShortPaths.begin());
  definitions.at(place) = {
      kShortPaths.at(place).name,
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_by_short_path)),
      METH_FASTCALL | METH_KEYWORDS, nullptr};
  return checked(PyCFunction_New(&definitions[place], nb::make_tuple(place, fallback).ptr()));
}

/// By sign bits, which the compiler vectorises with no more than SSE2.
template <class Index>
bool are_below(const CheckedIndices& indices, std::int64_t first, std::int64_t end) {
  using Bits = std::make_unsigned_t<Index>;
  const auto last = static_cast<Bits>(
      std::min<std::int64_t>(indices.table_size - 1, std::numeric_limits<Index>::max()));
  const auto* values = static_cast<const Bits*>(indices.data);
  Bits signs = 0;
  for (std::int64_t i = first; i < end; ++i) signs |= values[i] | (last - values[i]);
  return static_cast<Index>(signs) >= 0;
}

bool are_within_table(const CheckedIndices& indices) {
  constexpr std::int64_t kPiece = std::int64_t{1} << 17U;
  const auto test = indices.itemsize == 4 ? are_below<std::int32_t> : are_below<std::int64_t>;
  if (indices.count < 2 * kPiece) return test(indices, 0, indices.count);
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> are_within = true;
  const auto members = std::min<std::int64_t>(indices.count / kPiece, call::threads_for({}));
  runtime::cpu::run_on_pool(static_cast<int>(members), [&](int /*member*/) {
    for (auto first = next.fetch_add(kPiece); first < indices.count;
         first = next.fetch_add(kPiece)) {
      if (!test(indices, first, std::min(first + kPiece, indices.count))) are_within = false;
    }
  });
  return are_within;
}

}  // namespace

nb::object defer_lookup(PyObject* table, PyObject* indices) {
  static const ops::Formula& take = *formula_named("take");
  Session* session = Session::current();
  const auto is_array = [](PyObject* x) { return PyArray_CheckExact(real_of(x)) && is_operand(x); };
  if (session == nullptr || !is_array(table) || !is_array(indices)) return {};
  claim(table);
  claim(indices);
  PyArrayObject* given = as_array(real_of(indices));
  const std::int64_t size = size_of(real_of(table));
  const bool fits = fields_of(real_of(table)).nd == 1 && size != 0 && PyArray_NDIM(given) != 0 &&
                    PyArray_ISSIGNED(given) && PyArray_ITEMSIZE(given) >= 4 &&
                    PyArray_ISCARRAY_RO(given) && session->may_defer(PyArray_SIZE(given));
  if (!fits) return {};
  Memory* memory = as_lazy(indices) != nullptr ? as_lazy(indices)->memory.get() : nullptr;
  if (memory != nullptr) session->settle(*memory, false, "a lookup's indices are checked");
  given = as_array(real_of(indices));
  const CheckedIndices wanted{memory, PyArray_DATA(given), PyArray_SIZE(given),
                              PyArray_ITEMSIZE(given), size};
  if (wanted != session->checked_indices && !are_within_table(wanted)) return {};
  nb::object found = session->defer(take, std::array{table, indices}, nullptr);
  if (const LazyArray* lazy = as_lazy(indices); lazy != nullptr && lazy->memory->is_used())
    session->checked_indices = wanted;
  return found;
}

void bind_short_paths(nb::module_& module) {
  nb::set names;
  for (const ShortPath& path : kShortPaths) names.add(path.name);
  module.attr("SHORT_PATHS") = checked(PyFrozenSet_New(names.ptr()));
  module.def("with_short_path", with_short_path);
  // Not a method of the type, which would refuse a stand-in that has just become an ndarray.
  module.def("as_method",
             [](nb::handle function) { return checked(PyInstanceMethod_New(function.ptr())); });
}

}  // namespace lanewise::python::lazy
