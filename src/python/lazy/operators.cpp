#include "python/lazy/operators.hpp"

#include "base/error.hpp"
#include "python/arrays/numpy_api.hpp"
#include "python/errors.hpp"
#include "python/lazy/formulas.hpp"
#include "python/lazy/hand_over.hpp"
#include "python/lazy/session.hpp"
#include "python/lazy/short_paths.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;
using numpy::fields_of;
using Objects = std::span<PyObject* const>;

/// A string as a template's argument.
template <std::size_t kSize>
struct Name {
  // NOLINTNEXTLINE(*-explicit-constructor, *-avoid-c-arrays)
  constexpr Name(const char (&given)[kSize]) { std::copy_n(given, kSize, text.begin()); }
  std::array<char, kSize> text{};
};

/// Null for a ufunc that has no kernel.
template <Name kUfunc>
const ops::Formula* formula_of() {
  static const ops::Formula* const formula = formula_named(kUfunc.text.data());
  return formula;
}

nb::object tuple_of(Objects objects) {
  nb::list items;
  for (PyObject* object : objects) items.append(nb::handle(object));
  return nb::tuple(items);
}

/// NumPy gives some exponents exact ops of their own, which are also many times as fast.
nb::object defer_power(Session& session, Objects inputs, PyObject* out) {
  PyObject* base = real_of(inputs[0]);
  if (PyArray_CheckExact(base) && (PyFloat_CheckExact(inputs[1]) || PyLong_CheckExact(inputs[1]))) {
    // Whether the dtype of a bool's square is that of its power depends on NumPy's version.
    if (PyArray_ISBOOL(as_array(base))) return {};
    int overflow = 0;
    const double exponent =
        PyFloat_CheckExact(inputs[1])
            ? PyFloat_AS_DOUBLE(inputs[1])
            : static_cast<double>(PyLong_AsLongAndOverflow(inputs[1], &overflow));
    const ops::Formula* exact = nullptr;
    if (exponent == 2) exact = formula_of<"square">();
    if (exponent == 0.5) exact = formula_of<"sqrt">();
    if (exponent == -1 && overflow == 0) exact = formula_of<"reciprocal">();
    const bool keeps_dtype =
        !PyArray_ISINTEGER(as_array(base)) || (exponent == 2 && PyLong_CheckExact(inputs[1]));
    if (exact != nullptr && keeps_dtype) return session.defer(*exact, inputs.first(1), out);
  }
  return session.defer(*formula_of<"power">(), inputs, out);
}

nb::object try_to_defer(const ops::Formula* formula, Objects inputs, PyObject* out) {
  Session* session = Session::current();
  if (formula == nullptr || session == nullptr) return {};
  if (formula == formula_of<"power">()) return defer_power(*session, inputs, out);
  return session->defer(*formula, inputs, out);
}

/// Claims the objects, unless the call is deferred on selections.
nb::object claim_and_defer(const ops::Formula* formula, Objects inputs, PyObject* out) {
  if (std::ranges::any_of(inputs, is_selection)) [[unlikely]] {
    nb::object selected = defer_on_wholes(inputs, out, [&](Objects wholes, PyObject* whole_out) {
      return try_to_defer(formula, wholes, whole_out);
    });
    if (selected.is_valid()) return selected;
  }
  std::ranges::for_each(inputs, claim);
  if (out != nullptr) claim(out);
  return try_to_defer(formula, inputs, out);
}

void note_hand_over(const char* name, Objects objects) {
  if (Session* session = Session::current()) session->note_hand_over(name, objects);
}

/// `native` is the operator itself, which is given real arrays unless the op is deferred.
nb::object operate(const char* name, const ops::Formula* formula, Objects operands,
                   bool is_in_place, FunctionRef<PyObject*(PyObject* const*)> native) {
  PyObject* out = is_in_place ? operands[0] : nullptr;
  if (nb::object result = claim_and_defer(formula, operands, out); result.is_valid()) return result;
  if (std::ranges::all_of(operands, is_operand)) {
    note_hand_over(name, operands);
    return call_directly(name, operands, out, native);
  }
  const nb::object function = nb::cpp_function(
      [&](const nb::args& reals) { return checked(native(PySequence_Fast_ITEMS(reals.ptr()))); });
  return hand_over(name, Use::Write, function, tuple_of(operands));
}

template <Name kUfunc, unaryfunc kNative>
PyObject* unary(PyObject* self) {
  return at_boundary([&] {
    return operate(kUfunc.text.data(), formula_of<kUfunc>(), {&self, 1}, false,
                   [](PyObject* const* reals) { return kNative(reals[0]); });
  });
}

template <Name kUfunc, binaryfunc kNative, bool kIsInPlace = false>
PyObject* binary(PyObject* left, PyObject* right) {
  return at_boundary([&] {
    return operate(kUfunc.text.data(), formula_of<kUfunc>(), std::array{left, right}, kIsInPlace,
                   [](PyObject* const* reals) { return kNative(reals[0], reals[1]); });
  });
}

template <ternaryfunc kNative>
PyObject* without_modulus(PyObject* base, PyObject* exponent) {
  return kNative(base, exponent, Py_None);
}

template <ternaryfunc kNative, bool kIsInPlace>
PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return binary<"power", without_modulus<kNative>, kIsInPlace>(base, exponent);
}

template <int kRelation>
PyObject* related(PyObject* left, PyObject* right) {
  return PyObject_RichCompare(left, right, kRelation);
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  switch (relation) {
    case Py_LT: return binary<"less", related<Py_LT>>(self, other);
    case Py_LE: return binary<"less_equal", related<Py_LE>>(self, other);
    case Py_EQ: return binary<"equal", related<Py_EQ>>(self, other);
    case Py_NE: return binary<"not_equal", related<Py_NE>>(self, other);
    case Py_GT: return binary<"greater", related<Py_GT>>(self, other);
    default: return binary<"greater_equal", related<Py_GE>>(self, other);
  }
}

// Indexing.

enum class Index : std::uint8_t { Element, View, Advanced };

bool is_integer(PyObject* object) {
  return PyLong_CheckExact(object) || PyArray_IsScalar(object, Integer);
}

bool is_plain_slice(PyObject* object) {
  if (!PySlice_Check(object)) return false;
  const auto& slice = *reinterpret_cast<PySliceObject*>(object);
  return std::ranges::all_of(std::array{slice.start, slice.stop, slice.step},
                             [](PyObject* part) { return part == Py_None || is_integer(part); });
}

Index classify(PyObject* index, PyObject* real) {
  const Objects parts = parts_of(index);
  bool is_element = std::ssize(parts) == fields_of(real).nd;
  for (PyObject* part : parts) {
    if (part == Py_None || part == Py_Ellipsis || is_plain_slice(part)) {
      is_element = false;
    } else if (!is_integer(part)) {
      return Index::Advanced;
    }
  }
  return is_element ? Index::Element : Index::View;
}

/// Whether indexing by this array is too small to be worth the Python that could defer it.
bool is_small_index(PyObject* self, PyObject* index) {
  PyObject* real = real_of(index);
  const Session* session = Session::current();
  return session != nullptr && PyArray_CheckExact(real) && is_operand(index) &&
         fields_of(real).nd != 0 && !session->is_worth_deferring(size_of(real)) &&
         !session->is_worth_deferring(size_of(real_of(self)));
}

nb::object gather_by(PyObject* self, PyObject* index) {
  if (nb::object found = defer_lookup(self, index); found.is_valid()) return found;
  if (!is_small_index(self, index))
    return python_fallback().attr("gather")(nb::handle(self), nb::handle(index));
  claim(index);
  return call_directly("indexing by an array", std::array{self, index}, nullptr,
                       [](PyObject* const* reals) { return PyObject_GetItem(reals[0], reals[1]); });
}

nb::object subscript(PyObject* self, PyObject* index) {
  claim(self);
  const LazyArray* lazy = as_lazy(self);
  if (lazy == nullptr) return checked(PyObject_GetItem(self, index));
  const Index kind = classify(index, lazy->real);
  if (kind == Index::Advanced) return gather_by(self, index);
  Session& session = *lazy->memory->session();
  ++session.counts.direct_calls;
  if (kind == Index::View)
    return Memory::make_stand_in(lazy->memory, make_view(lazy->real, index, lazy->memory->root()));
  session.settle(*lazy->memory, false, "a read of one element");
  return checked(PyObject_GetItem(real_of(self), index));
}

bool are_same_elements(PyObject* a, PyObject* b) {
  const PyArrayObject_fields& x = fields_of(a);
  const PyArrayObject_fields& y = fields_of(b);
  return x.data == y.data && x.descr == y.descr && x.nd == y.nd &&
         std::equal(x.dimensions, x.dimensions + x.nd, y.dimensions) &&
         std::equal(x.strides, x.strides + x.nd, y.strides);
}

/// The number as NumPy would store it in the array. Null if NumPy refuses it.
nb::object as_element_of(PyObject* array, PyObject* number) {
  std::array<std::uint64_t, 2> element{};
  if (PyArray_Pack(fields_of(array).descr, element.data(), number) >= 0)
    return checked(PyArray_Scalar(element.data(), fields_of(array).descr, nullptr));
  PyErr_Clear();
  return {};
}

/// `target[...] = value`. Returns whether that was deferred, and otherwise does nothing.
bool defer_assignment(PyObject* target, PyObject* value) {
  const LazyArray* lazy = as_lazy(target);
  if (lazy == nullptr) return false;
  PyObject* real = lazy->real;
  Session& session = *lazy->memory->session();
  // `a[i] += b` ends by assigning a view to itself.
  if (const LazyArray* source = as_lazy(value);
      source != nullptr && source->memory == lazy->memory &&
      are_same_elements(real, source->real) && PyArray_ISWRITEABLE(as_array(real))) {
    return true;
  }
  if (!session.may_defer(size_of(real)) || !is_operand(value)) return false;
  const bool is_array = PyArray_CheckExact(real_of(value));
  const ops::Formula* cast = cast_between(is_array ? real_of(value) : real, real);
  const nb::object source = is_array ? nb::borrow(value) : as_element_of(real, value);
  return cast != nullptr && source.is_valid() &&
         session.defer(*cast, std::array{source.ptr()}, target).is_valid();
}

void store_directly(PyObject* target, PyObject* index, PyObject* value) {
  call_directly(
      "an assignment", std::array{target, index, value}, target, [](PyObject* const* reals) {
        return PyObject_SetItem(reals[0], reals[1], reals[2]) < 0 ? nullptr : Py_NewRef(Py_None);
      });
}

nb::object assign(PyObject* self, PyObject* index, PyObject* value) {
  if (value == nullptr) refuse(ErrorKind::Value, "cannot delete array elements");
  claim(self);
  const Index kind = classify(index, real_of(self));
  const bool needs_python = kind == Index::Advanced && !is_small_index(self, index);
  if (!needs_python || !is_selection(value)) claim(value);
  if (needs_python || !is_operand(value)) {
    return python_fallback().attr("scatter")(nb::handle(self), nb::handle(index),
                                             nb::handle(value));
  }
  claim(index);
  if (kind != Index::View || as_lazy(self) == nullptr ||
      !Session::current()->may_defer(size_of(real_of(self)))) {
    store_directly(self, index, value);
    return nb::none();
  }
  const nb::object target = subscript(self, index);
  if (!defer_assignment(target.ptr(), value)) {
    note_hand_over("an assignment", std::array{target.ptr()});
    store_directly(target.ptr(), Py_Ellipsis, value);
  }
  return nb::none();
}

PyObject* get_item(PyObject* self, PyObject* index) {
  return at_boundary([&] { return subscript(self, index); });
}

int set_item(PyObject* self, PyObject* index, PyObject* value) {
  return nb::steal(at_boundary([&] { return assign(self, index, value); })).is_valid() ? 0 : -1;
}

/// It makes a stand-in a sequence, to code that asks.
PyObject* get_position(PyObject* self, Py_ssize_t position) {
  return at_boundary([&] { return subscript(self, nb::int_(position).ptr()); });
}

Py_ssize_t length(PyObject* self) {
  return PyObject_Length(real_of(self));
}

/// For a ufunc that has a formula, on operands. `keywords` names `out`, or else both are null.
nb::object apply_ufunc(PyObject* ufunc, const ops::Formula& formula, Objects inputs, PyObject* out,
                       PyObject* keywords) {
  std::array<PyObject*, kMostDirectOperands> room{};
  *std::ranges::copy(inputs, room.begin()).out = out;
  const Objects objects(room.data(), inputs.size() + (out != nullptr ? 1 : 0));
  if (nb::object result = claim_and_defer(&formula, inputs, out); result.is_valid()) return result;
  note_hand_over(formula.name.c_str(), objects);
  return call_directly(formula.name.c_str(), objects, out, [&](PyObject* const* reals) {
    return PyObject_Vectorcall(ufunc, reals, inputs.size(), keywords);
  });
}

/// Null unless the ufunc has a formula, and these are its operands.
const ops::Formula* formula_for(PyObject* ufunc, Objects inputs) {
  const ops::Formula* known = formula_of_ufunc(ufunc);
  const bool fits = known != nullptr && known->parameters.size() == inputs.size() &&
                    std::ranges::all_of(inputs, is_operand);
  return fits ? known : nullptr;
}

nb::object call_ufunc(Objects args, PyObject* keywords) {
  const Py_ssize_t named = keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0;
  PyObject* const* values = args.data() + args.size();
  const bool has_out = named == 1 && PyTuple_CheckExact(values[0]) &&
                       PyTuple_GET_SIZE(values[0]) == 1 &&
                       PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), "out") == 0;
  PyObject* out = has_out ? PyTuple_GET_ITEM(values[0], 0) : nullptr;
  const ops::Formula* formula = formula_for(args[1], args.subspan(3));
  if (formula != nullptr && (named == 0 || (has_out && is_operand(out))) &&
      PyUnicode_CompareWithASCIIString(args[2], "__call__") == 0) {
    return apply_ufunc(args[1], *formula, args.subspan(3), out, keywords);
  }
  const nb::object fallback = python_fallback().attr("call_ufunc");
  return checked(PyObject_Vectorcall(fallback.ptr(), &args[1], args.size() - 1, keywords));
}

PyObject* call_ufunc_unasked(PyObject* ufunc, PyObject* const* args, Py_ssize_t count,
                             PyObject* keywords) {
  const Objects inputs(args, static_cast<std::size_t>(count));
  const bool has_stand_in = keywords == nullptr && std::ranges::any_of(inputs, as_lazy);
  const ops::Formula* formula = has_stand_in ? formula_for(ufunc, inputs) : nullptr;
  if (formula == nullptr) return PyObject_Vectorcall(ufunc, args, inputs.size(), keywords);
  return at_boundary([&] { return apply_ufunc(ufunc, *formula, inputs, nullptr, nullptr); });
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace

nb::object shortcut_to(nb::handle ufunc) {
  static PyMethodDef method{
      "ufunc", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_ufunc_unasked)),
      METH_FASTCALL | METH_KEYWORDS, nullptr};
  return checked(PyCFunction_New(&method, ufunc.ptr()));
}

PyObject* get_class(PyObject* self, void* /*unused*/) {
  return PyObject_CallMethod(python_fallback().ptr(), "class_of", "(O)", self);
}

PyObject* array_ufunc(PyObject* /*module*/, PyObject* const* args, Py_ssize_t count,
                      PyObject* keywords) {
  return at_boundary([&] {
    if (count < 4)
      refuse(ErrorKind::Type, "__array_ufunc__ takes a ufunc, a method and its inputs");
    return call_ufunc({args, static_cast<std::size_t>(count)}, keywords);
  });
}

std::vector<PyType_Slot> operator_slots() {
// NOLINTNEXTLINE(*-macro-usage)
#define LANEWISE_OPERATOR(id, Native, ufunc)          \
  slot(Py_nb_##id, binary<ufunc, PyNumber_##Native>), \
      slot(Py_nb_inplace_##id, binary<ufunc, PyNumber_InPlace##Native, true>)
  return {
      LANEWISE_OPERATOR(add, Add, "add"),
      LANEWISE_OPERATOR(subtract, Subtract, "subtract"),
      LANEWISE_OPERATOR(multiply, Multiply, "multiply"),
      LANEWISE_OPERATOR(true_divide, TrueDivide, "divide"),
      LANEWISE_OPERATOR(floor_divide, FloorDivide, "floor_divide"),
      LANEWISE_OPERATOR(remainder, Remainder, "remainder"),
      LANEWISE_OPERATOR(and, And, "bitwise_and"),
      LANEWISE_OPERATOR(or, Or, "bitwise_or"),
      LANEWISE_OPERATOR(xor, Xor, "bitwise_xor"),
      LANEWISE_OPERATOR(lshift, Lshift, "left_shift"),
      LANEWISE_OPERATOR(rshift, Rshift, "right_shift"),
      LANEWISE_OPERATOR(matrix_multiply, MatrixMultiply, "matmul"),
      slot(Py_nb_power, power<PyNumber_Power, false>),
      slot(Py_nb_inplace_power, power<PyNumber_InPlacePower, true>),
      slot(Py_nb_negative, unary<"negative", PyNumber_Negative>),
      slot(Py_nb_positive, unary<"positive", PyNumber_Positive>),
      slot(Py_nb_absolute, unary<"absolute", PyNumber_Absolute>),
      slot(Py_nb_invert, unary<"invert", PyNumber_Invert>),
      slot(Py_tp_richcompare, compare),
      slot(Py_mp_subscript, get_item),
      slot(Py_mp_ass_subscript, set_item),
      slot(Py_mp_length, length),
      slot(Py_sq_length, length),
      slot(Py_sq_item, get_position),
  };
#undef LANEWISE_OPERATOR
}

}  // namespace lanewise::python::lazy
