// Reads and makes pandas' Series through their private names. Only
// `lanewise._formula.containers.series_shortcut` uses it, after a trial that those names work.
#include <cstring>

#include "python/arrays/numpy_api.hpp"
#include "python/bindings.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

nb::object owned(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

/// An attribute, past the slow `__getattr__` and `__setattr__` of pandas' classes.
class Field {
 public:
  explicit Field(const char* name) : name_(owned(PyUnicode_InternFromString(name))) {}

  nb::object of(nb::handle owner) const {
    return owned(PyObject_GenericGetAttr(owner.ptr(), name_.ptr()));
  }
  void set(nb::handle owner, nb::handle value) const {
    if (PyObject_GenericSetAttr(owner.ptr(), name_.ptr(), value.ptr()) < 0)
      throw nb::python_error();
  }

 private:
  nb::object name_;
};

bool are_equal(nb::handle a, nb::handle b) {
  return a.is(b) || a.equal(b);
}

bool have_same_bytes(nb::handle a, nb::handle b) {
  if (!PyArray_CheckExact(a.ptr()) || !PyArray_CheckExact(b.ptr())) return false;
  PyArrayObject* x = numpy::as_array(a.ptr());
  PyArrayObject* y = numpy::as_array(b.ptr());
  return PyArray_IS_C_CONTIGUOUS(x) && PyArray_IS_C_CONTIGUOUS(y) && PyArray_SAMESHAPE(x, y) != 0 &&
         PyArray_EquivTypes(PyArray_DESCR(x), PyArray_DESCR(y)) != 0 &&
         std::memcmp(PyArray_DATA(x), PyArray_DATA(y),
                     static_cast<std::size_t>(PyArray_NBYTES(x))) == 0;
}

/// Compares immutable objects, and remembers the latest pair that was equal.
class SlowComparison {
 public:
  bool operator()(nb::object a, nb::object b) {
    if (a.is(b) || (a.is(a_) && b.is(b_))) return true;
    if (!a.equal(b)) return false;
    a_ = std::move(a);
    b_ = std::move(b);
    return true;
  }

 private:
  nb::object a_;
  nb::object b_;
};

nb::object blank_instance(nb::handle kind) {
  return owned(PyBaseObject_Type.tp_new(reinterpret_cast<PyTypeObject*>(kind.ptr()),
                                        nb::tuple().ptr(), nullptr));
}

class SeriesAccess {
 public:
  explicit SeriesAccess(nb::handle pandas)
      : series_(pandas.attr("Series")),
        flags_class_(pandas.attr("Flags")),
        index_(pandas.attr("Index")),
        range_index_(pandas.attr("RangeIndex")),
        multi_index_(pandas.attr("MultiIndex")),
        datetime_index_(pandas.attr("DatetimeIndex")),
        timedelta_index_(pandas.attr("TimedeltaIndex")),
        has_item_cache_(nb::hasattr(series_(), "_item_cache")),
        index_has_frequency_(nb::hasattr(datetime_index_(nb::list()), "_freq")) {}

  /// The operands with each Series' values in its place, the first Series' block manager, and
  /// their common name. None unless they are numbers, and Series and arrays that are all alike.
  nb::object open(const nb::tuple& operands) {
    nb::list values;
    nb::object first;
    nb::object name;
    for (const nb::handle operand : operands) {
      if (!operand.type().is(series_)) {
        if (!PyArray_CheckExact(operand.ptr()) && !PyFloat_CheckExact(operand.ptr()) &&
            !PyLong_CheckExact(operand.ptr())) {
          return nb::none();
        }
        values.append(operand);
        continue;
      }
      const nb::object manager = manager_.of(operand);
      if (nb::bool_(attrs_.of(operand)) || !nb::bool_(allows_.of(flags_.of(operand))))
        return nb::none();
      if (!first.is_valid()) {
        first = manager;
        name = name_.of(operand);
      } else if (!are_identical(axes_.of(manager)[0], axes_.of(first)[0])) {
        return nb::none();
      } else if (const nb::object own = name_.of(operand);
                 !own.is(name) && !(nb::hash(own) == nb::hash(name) && own.equal(name))) {
        name = nb::none();
      }
      values.append(values_.of(blocks_.of(manager)[0]));
    }
    if (!first.is_valid() || !have_one_shape(values)) return nb::none();
    return nb::make_tuple(values, first, name);
  }

  /// A Series of these values, with the index of the Series whose block manager is given.
  nb::object like(nb::handle model, nb::handle name, nb::handle values) const {
    const nb::object block = blocks_.of(model)[0];
    const nb::object manager = blank_instance(model.type());
    axes_.set(manager, owned(PySequence_List(axes_.of(model).ptr())));
    blocks_.set(manager, nb::make_tuple(block.type()(values, places_.of(block), 1)));
    nb::object made = blank_instance(series_);
    const nb::object flags = blank_instance(flags_class_);
    allows_.set(flags, Py_True);
    owner_.set(flags, nb::weakref(made));
    if (has_item_cache_) {
      is_copy_.set(made, nb::none());
      item_cache_.set(made, nb::dict());
    }
    manager_.set(made, manager);
    attrs_.set(made, nb::dict());
    flags_.set(made, flags);
    name_.set(made, name);
    return made;
  }

 private:
  static bool have_one_shape(const nb::list& values) {
    PyArrayObject* first = nullptr;
    for (const nb::handle value : values) {
      if (!PyArray_CheckExact(value.ptr())) continue;
      PyArrayObject* array = numpy::as_array(value.ptr());
      if (first != nullptr && PyArray_SAMESHAPE(first, array) == 0) return false;
      first = array;
    }
    return true;
  }

  bool are_identical(const nb::object& a, const nb::object& b) {
    return a.is(b) || are_plainly_identical(a, b) || nb::bool_(a.attr("identical")(b));
  }

  bool are_plainly_identical(nb::handle a, nb::handle b) {
    const nb::handle kind = a.type();
    const Field& names = kind.is(multi_index_) ? names_ : name_;
    if (!kind.is(b.type()) || !are_equal(names.of(a), names.of(b))) return false;
    if (kind.is(range_index_)) return are_equal(range_.of(a), range_.of(b));
    // The views of an index share its `_id`, which is None for some that are no views.
    if (const nb::object id = id_.of(a); !id.is_none() && id.is(id_.of(b))) return true;
    if (kind.is(index_)) return have_same_bytes(data_.of(a), data_.of(b));
    if (!kind.is(datetime_index_) && !kind.is(timedelta_index_)) return false;
    const nb::object x = data_.of(a);
    const nb::object y = data_.of(b);
    return have_same_bytes(ndarray_.of(x), ndarray_.of(y)) &&
           are_equal_dtypes_(dtype_.of(x), dtype_.of(y)) &&
           are_equal_frequencies_(frequency_.of(index_has_frequency_ ? a : nb::handle(x)),
                                  frequency_.of(index_has_frequency_ ? b : nb::handle(y)));
  }

  nb::object series_, flags_class_, index_, range_index_, multi_index_, datetime_index_,
      timedelta_index_;
  /// As in pandas 2.
  bool has_item_cache_;
  /// Before pandas 3.1, its array has.
  bool index_has_frequency_;
  SlowComparison are_equal_dtypes_, are_equal_frequencies_;
  Field manager_{"_mgr"}, attrs_{"_attrs"}, flags_{"_flags"}, name_{"_name"}, is_copy_{"_is_copy"},
      item_cache_{"_item_cache"};
  Field allows_{"_allows_duplicate_labels"}, owner_{"_obj"};
  Field axes_{"axes"}, blocks_{"blocks"}, values_{"values"}, places_{"_mgr_locs"};
  Field names_{"_names"}, range_{"_range"}, id_{"_id"}, data_{"_data"}, ndarray_{"_ndarray"},
      dtype_{"_dtype"}, frequency_{"_freq"};
};

}  // namespace

void bind_series(nb::module_& module) {
  nb::class_<SeriesAccess>(module, "SeriesAccess")
      .def(nb::init<nb::handle>())
      .def("open", &SeriesAccess::open)
      .def("like", &SeriesAccess::like, nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace lanewise::python
