#include "python/lazy/hand_over.hpp"

#include "python/arrays/numpy_api.hpp"
#include "python/lazy/session.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::fields_of;

/// NumPy's arrays have at most this many dimensions, so a deeper list is no array.
constexpr int kDeepestList = 64;

nb::object view_of(PyObject* real) {
  return array_like(real, fields_of(real).data, real);
}

class HandOver {
 public:
  HandOver(const char* name, Use use) : name_(name), use_(use) {}

  /// The object, with a view in place of each stand-in.
  nb::object lend(nb::handle object, int depth = 0) {
    claim(object.ptr());
    if (as_lazy(object.ptr()) != nullptr) return lend_array(object.ptr());
    const bool is_list = PyList_CheckExact(object.ptr()) && use_ != Use::Anything;
    if (!(is_list || PyTuple_CheckExact(object.ptr())) || depth > kDeepestList)
      return nb::borrow(object);
    nb::object copy;
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object.ptr()); ++i) {
      const nb::object item = nb::borrow(PySequence_Fast_GET_ITEM(object.ptr(), i));
      const nb::object lent = lend(item, depth + 1);
      if (lent.is(item)) continue;
      if (!copy.is_valid()) copy = checked(PySequence_List(object.ptr()));
      copy[i] = lent;
    }
    if (!copy.is_valid()) return nb::borrow(object);
    return is_list ? copy : checked(PyList_AsTuple(copy.ptr()));
  }

  /// The result, with stand-ins for the arrays in it that can have one.
  nb::object take_back(nb::object result, Session& session) {
    PyObject* object = result.ptr();
    if (PyArray_CheckExact(object)) return take_array(std::move(result), session);
    if (Py_REFCNT(object) != 1 || !(PyTuple_Check(object) || PyList_CheckExact(object)))
      return result;
    // Nothing else has seen the tuple yet, so its items can be replaced.
    for (PyObject*& item :
         std::span(PySequence_Fast_ITEMS(object), static_cast<std::size_t>(Py_SIZE(object)))) {
      if (!PyArray_CheckExact(item)) continue;
      nb::object array = nb::steal(std::exchange(item, Py_NewRef(Py_None)));
      Py_SETREF(item, take_array(std::move(array), session).release().ptr());
    }
    return result;
  }

  void note(Session& session) const {
    if (use_ == Use::Form) return;
    std::vector<PyObject*> views;
    views.reserve(loans_.size());
    for (const Loan& loan : loans_) views.push_back(loan.view.ptr());
    session.note_hand_over(name_, views);
  }

  /// A view that the function kept must not change what pending calls read.
  void end() {
    for (Loan& loan : loans_) loan.view.reset();
    for (const Loan& loan : loans_) {
      Memory& memory = *loan.memory;
      if (memory.is_used() && memory.is_exposed()) memory.session()->run(name_);
    }
  }

 private:
  struct Loan {
    nb::object stand_in;
    nb::object view;
    std::shared_ptr<Memory> memory;
  };

  nb::object lend_array(PyObject* object) {
    const auto same = [&](const Loan& loan) { return loan.stand_in.ptr() == object; };
    // A function may test whether two arguments are one array. A long list is not searched whole.
    const auto recent = loans_.end() - std::min<std::ptrdiff_t>(std::ssize(loans_), 8);
    if (const auto known = std::find_if(recent, loans_.end(), same); known != loans_.end())
      return known->view;
    const std::shared_ptr<Memory> memory = as_lazy(object)->memory;
    if (use_ != Use::Form) memory->session()->settle(*memory, use_ != Use::Read, name_);
    return loans_.emplace_back(Loan{nb::borrow(object), view_of(real_of(object)), memory}).view;
  }

  nb::object take_array(nb::object array, Session& session) {
    for (const Loan& loan : loans_) {
      if (loan.view.is(array)) return loan.stand_in;
    }
    for (const Loan& loan : loans_) {
      if (fields_of(array.ptr()).base == loan.memory->root() && Py_REFCNT(array.ptr()) == 1 &&
          loan.memory->session() != nullptr && is_operand(array.ptr())) {
        return Memory::make_stand_in(loan.memory, std::move(array));
      }
    }
    return session.adopt(std::move(array));
  }

  const char* name_;
  Use use_;
  std::vector<Loan> loans_;
};

}  // namespace

nb::object call_directly(const char* name, std::span<PyObject* const> objects, PyObject* written,
                         FunctionRef<PyObject*(PyObject* const*)> work) {
  Session* session = Session::current();
  for (PyObject* object : objects) {
    if (const LazyArray* lazy = as_lazy(object))
      session->settle(*lazy->memory, object == written, name);
  }
  // Another thread may release the stand-ins while NumPy runs without the GIL.
  std::array<nb::object, kMostDirectOperands> kept;
  std::array<PyObject*, kMostDirectOperands> reals{};
  PyObject* real_written = written != nullptr ? real_of(written) : nullptr;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    reals[i] = real_of(objects[i]);
    kept[i] = nb::borrow(reals[i]);
  }
  nb::object result = checked(work(reals.data()));
  if (result.ptr() == real_written) return nb::borrow(written);
  if (session == nullptr) return result;
  ++session->counts.direct_calls;
  return session->adopt(std::move(result));
}

nb::object hand_over(const char* name, Use use, nb::handle function, nb::handle arguments,
                     nb::handle keywords) {
  Session* session = Session::current();
  if (session != nullptr && use == Use::Anything) session->run(name);
  HandOver loans(name, use);
  nb::object result;
  {
    const nb::object positional = loans.lend(arguments);
    nb::object named;
    if (keywords.is_valid() && PyDict_GET_SIZE(keywords.ptr()) != 0) {
      named = nb::dict();
      for (const auto [key, value] : nb::borrow<nb::dict>(keywords)) named[key] = loans.lend(value);
    }
    if (session != nullptr) loans.note(*session);
    result = checked(PyObject_Call(function.ptr(), positional.ptr(), named.ptr()));
  }
  if (session == nullptr) return result;
  ++session->counts.hand_overs;
  result = loans.take_back(std::move(result), *session);
  loans.end();
  return result;
}

nb::object expose(PyObject* object, const char* reason) {
  if (const LazyArray* lazy = as_lazy(object)) {
    Session& session = *lazy->memory->session();
    session.settle(*lazy->memory, true, reason);
    ++session.counts.hand_overs;
    session.note_hand_over(reason, {&object, 1});
  }
  return view_of(real_of(object));
}

void release(PyObject* object, const char* reason) {
  expose(object, reason);
  if (const LazyArray* lazy = as_lazy(object)) lazy->memory->release();
}

}  // namespace lanewise::python::lazy
