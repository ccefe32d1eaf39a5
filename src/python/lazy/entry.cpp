#include "python/lazy/entry.hpp"

#include <bit>
#include <unordered_map>

#include "base/hash.hpp"
#include "python/arrays/numpy.hpp"
#include "python/arrays/numpy_api.hpp"
#include "python/formula/reads.hpp"
#include "python/lazy/session.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;
using numpy::fields_of;

constexpr std::size_t kMostEntryArguments = 32;
constexpr std::size_t kMostAdmissions = 256;

/// The array that owns the memory. Null if that is a file's, which can be mapped twice.
PyObject* owner_of(PyObject* array) {
  PyObject* base = fields_of(array).base;
  for (; base != nullptr && PyArray_Check(base); base = fields_of(array).base) array = base;
  const bool may_be_file =
      base != nullptr &&
      (PyMemoryView_Check(base) || std::string_view(Py_TYPE(base)->tp_name) == "mmap.mmap");
  return may_be_file ? nullptr : array;
}

bool is_plain_array(PyObject* array) {
  const int type = PyArray_TYPE(as_array(array));
  return numpy::has_plain_dtype(array) && type != NPY_LONGLONG && type != NPY_ULONGLONG &&
         PyDataType_METADATA(fields_of(array).descr) == nullptr && owner_of(array) != nullptr;
}

/// A call's values, those with keywords last. It borrows them.
class PlainArguments {
 public:
  // NOLINTNEXTLINE(*-member-init): the arrays are written as far as they are used.
  PlainArguments(const nb::tuple& args, const nb::dict& keywords)
      : are_plain_(args.size() + keywords.size() <= kMostEntryArguments) {
    if (!are_plain_) return;
    for (const nb::handle value : args) add(value.ptr());
    if (keywords.empty()) return;
    for (const auto [name, value] : keywords) add(value.ptr());
  }

  /// Whether each is a number, a string, None, or an ndarray of numbers that overlaps no other.
  bool are_plain() const { return are_plain_; }
  std::span<PyObject* const> values() const { return {values_.data(), count_}; }
  /// Of what is cheap to see of how much work the call is.
  std::uint64_t hash_of_sizes() const { return sizes_.finish(); }

 private:
  void add(PyObject* value) {
    values_[count_++] = value;
    if (PyArray_CheckExact(value)) return add_array(value);
    are_plain_ = are_plain_ && (value == Py_None || PyUnicode_CheckExact(value) ||
                                (as_lazy(value) == nullptr && is_operand(value)));
    int overflow = 0;
    const auto count = PyLong_CheckExact(value) ? PyLong_AsLongAndOverflow(value, &overflow) : 0;
    sizes_(std::bit_width(static_cast<std::uint64_t>(count)));
  }

  void add_array(PyObject* array) {
    const auto [low, high] = bounds_[arrays_] = bounds_of(array);
    for (const auto& [other_low, other_high] : std::span(bounds_).first(arrays_++))
      are_plain_ = are_plain_ && (low >= other_high || high <= other_low);
    are_plain_ = are_plain_ && is_plain_array(array);
    sizes_(static_cast<std::uint64_t>(size_of(array)));
  }

  bool are_plain_;
  std::array<PyObject*, kMostEntryArguments> values_;
  std::size_t count_ = 0;
  std::array<AddressRange, kMostEntryArguments> bounds_;
  std::size_t arrays_ = 0;
  Hasher sizes_;
};

/// For a function that can reach no array but its arguments. `lanewise._fuse.entry` makes it. It
/// does what a call through Python would do, so it may decline any call. Used under the GIL.
class Entry {
 public:
  /// `steps` are the reads that must hold. `copies` has the function's copy first, then all else
  /// that shows the wrappers of `scope` to code that refers to it.
  Entry(nb::object steps, nb::object scope, nb::tuple copies, std::int64_t least_elements)
      : steps_(std::move(steps)),
        scope_(std::move(scope)),
        copies_(std::move(copies)),
        reads_(steps_),
        session_(std::make_shared<Session>(least_elements, SmallOps::None, nb::none())) {}

  /// Whether the function still reaches what it did.
  bool holds() {
    Reads::Values values;
    return !is_retired_ && reads_.follow({}, values) == reads_.size();
  }

  /// Lets so many calls with arguments of these sizes in.
  void admit(const nb::tuple& args, const nb::dict& keywords, SmallOps small_ops, int calls) {
    if (admissions_.size() >= kMostAdmissions) admissions_.clear();
    admissions_[PlainArguments(args, keywords).hash_of_sizes()] = {small_ops, calls};
  }

  /// The function's result, or `Reads::missing` if it was not called.
  nb::object call(const nb::tuple& args, const nb::dict& keywords) {
    const PlainArguments given(args, keywords);
    if (!given.are_plain() || !Session::may_open() || !holds() || is_busy_)
      return nb::borrow(Reads::missing());
    const auto admission = admissions_.find(given.hash_of_sizes());
    if (admission == admissions_.end() || admission->second.calls == 0)
      return nb::borrow(Reads::missing());
    --admission->second.calls;
    session_->reset(admission->second.small_ops);
    const auto end_turn = [](Entry* entry) { entry->is_busy_ = false; };
    const std::unique_ptr<Entry, decltype(end_turn)> turn(this);
    is_busy_ = true;
    return run(given.values(), args.size(), keywords);
  }

  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    const Entry& entry = *nb::inst_ptr<Entry>(self);
    Py_VISIT(entry.steps_.ptr());
    Py_VISIT(entry.scope_.ptr());
    Py_VISIT(entry.copies_.ptr());
    return 0;
  }

 private:
  struct Admission {
    SmallOps small_ops;
    int calls;
  };

  /// A closure, a generator or a traceback that outlives the call adds to it.
  Py_ssize_t references_to_copies() const {
    Py_ssize_t references = 0;
    for (const nb::handle copy : copies_) references += Py_REFCNT(copy.ptr());
    return references;
  }

  nb::object run(std::span<PyObject* const> values, std::size_t positional,
                 const nb::dict& keywords) {
    const Py_ssize_t references = references_to_copies();
    nb::object result;
    std::exception_ptr failure;
    const auto keeping_failure = [&](const auto& work) {
      try {
        work();
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
    };
    session_->open();
    keeping_failure([&] { result = call_on_stand_ins(values, positional, keywords); });
    // A stand-in that is dropped now need not be turned into an array.
    for (nb::object& stand_in : stand_ins_) {
      if (stand_in.is_valid() && Py_REFCNT(stand_in.ptr()) == 1) stand_in.reset();
    }
    keeping_failure([&] { session_->leave(); });
    if (references_to_copies() != references) {
      is_retired_ = true;
      keeping_failure([&] { scope_.attr("forget")(); });
    }
    if (std::ranges::any_of(stand_ins_, &nb::object::is_valid))
      keeping_failure([&] { result = give_back(values, result); });
    stand_ins_.clear();
    if (failure) std::rethrow_exception(failure);
    return result;
  }

  nb::object call_on_stand_ins(std::span<PyObject* const> values, std::size_t positional,
                               const nb::dict& keywords) {
    std::array<PyObject*, kMostEntryArguments> shown;  // NOLINT(*-member-init)
    stand_ins_.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      shown[i] = values[i];
      if (!PyArray_CheckExact(values[i]) || !session_->wants_stand_in(size_of(values[i]))) {
        continue;
      }
      stand_ins_[i] = Memory::stand_in_for(*session_, values[i], owner_of(values[i]));
      shown[i] = stand_ins_[i].ptr();
    }
    const nb::object names =
        !keywords.empty() ? checked(PySequence_Tuple(keywords.ptr())) : nb::object();
    PyObject* result = checked(PyObject_Vectorcall(PyTuple_GET_ITEM(copies_.ptr(), 0), shown.data(),
                                                   positional, names.ptr()))
                           .release()
                           .ptr();
    // An argument that is returned is the caller's own. Nothing else has seen such a tuple.
    const bool is_new_tuple = PyTuple_CheckExact(result) && Py_REFCNT(result) == 1;
    for (PyObject*& item : is_new_tuple ? std::span(PySequence_Fast_ITEMS(result),
                                                    static_cast<std::size_t>(Py_SIZE(result)))
                                        : std::span(&result, 1)) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (item == stand_ins_[i].ptr()) Py_SETREF(item, Py_NewRef(values[i]));
      }
    }
    return nb::steal(result);
  }

  /// Has Python search for the stand-ins that were stored somewhere.
  nb::object give_back(std::span<PyObject* const> values, const nb::object& result) {
    nb::list pairs;
    for (std::size_t i = 0; i < stand_ins_.size(); ++i) {
      if (stand_ins_[i].is_valid())
        pairs.append(nb::make_tuple(stand_ins_[i], nb::handle(values[i])));
    }
    return scope_.attr("give_back")(pairs, result.is_valid() ? result : nb::none());
  }

  nb::object steps_;
  nb::object scope_;
  nb::tuple copies_;
  Reads reads_;
  /// By the hash of the sizes. A collision costs only speed.
  std::unordered_map<std::uint64_t, Admission> admissions_;
  bool is_retired_ = false;

  /// The rest serves one call at a time, and keeps its memory for the next.
  bool is_busy_ = false;
  std::shared_ptr<Session> session_;
  /// For each argument, or else null.
  std::vector<nb::object> stand_ins_;
};

}  // namespace

void bind_entry(nb::module_& module) {
  static const auto slots =
      std::to_array<PyType_Slot>({{Py_tp_traverse, reinterpret_cast<void*>(Entry::traverse)}, {}});
  nb::class_<Entry>(module, "Entry", nb::type_slots(slots.data()))
      .def(nb::init<nb::object, nb::object, nb::tuple, std::int64_t>())
      .def_static("takes",
                  [](const nb::tuple& args, const nb::dict& keywords) {
                    return PlainArguments(args, keywords).are_plain();
                  })
      .def("holds", &Entry::holds)
      .def("admit", &Entry::admit)
      .def("call", &Entry::call);
}

}  // namespace lanewise::python::lazy
