#include "python/lazy/selection.hpp"

#include <cstring>

#include "base/error.hpp"
#include "python/arrays/numpy.hpp"
#include "python/arrays/numpy_api.hpp"
#include "python/lazy/session.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;

/// Each holds a whole array, so a loop that keeps its selections must not leave them all
/// ungathered.
constexpr std::size_t kMostSelections = 8;

/// Gathers the oldest, until no more than `most` are left.
void gather_until(Session& session, std::size_t most) {
  auto& selections = session.selections;
  std::erase_if(selections, [](const std::weak_ptr<Memory>& watched) {
    const auto memory = watched.lock();
    return !memory || !memory->selection;
  });
  while (selections.size() > most) {
    const auto oldest = selections.front().lock();
    selections.erase(selections.begin());
    if (oldest && oldest->selection) gather(*oldest);
  }
}

const Selection& selection_of(PyObject* object) {
  return *as_lazy(object)->memory->selection;
}

/// The mask has `count` elements that are true.
nb::object select(nb::object whole, nb::object mask, std::int64_t count) {
  const LazyArray* lazy = as_lazy(whole.ptr());
  if (lazy == nullptr) return checked(PyObject_GetItem(whole.ptr(), mask.ptr()));
  const std::int64_t stride = PyArray_ITEMSIZE(as_array(lazy->real));
  Session& session = *lazy->memory->session();
  nb::object made =
      Memory::make_unallocated(session, numpy::describe(lazy->real).dtype, {&count, 1}, &stride);
  const std::shared_ptr<Memory> memory = as_lazy(made.ptr())->memory;
  memory->selection = {std::move(whole), std::move(mask)};
  session.selections.emplace_back(memory);
  gather_until(session, kMostSelections);
  return made;
}

/// Both are row-major.
bool are_equal_masks(PyObject* a, PyObject* b) {
  return a == b || (PyArray_SAMESHAPE(as_array(a), as_array(b)) != 0 &&
                    std::memcmp(PyArray_DATA(as_array(a)), PyArray_DATA(as_array(b)),
                                static_cast<std::size_t>(PyArray_NBYTES(as_array(a)))) == 0);
}

}  // namespace

bool is_selection(PyObject* object) {
  const LazyArray* lazy = as_lazy(object);
  return lazy != nullptr && lazy->memory->selection &&
         lazy->memory->session() == Session::current();
}

nb::object defer_on_wholes(std::span<PyObject* const> inputs, PyObject* out, DeferCall defer) {
  PyObject* first = *std::ranges::find_if(inputs, is_selection);
  const nb::object mask = selection_of(first).mask;
  const std::int64_t count = PyArray_SIZE(as_array(real_of(first)));
  std::vector<nb::object> kept;
  // Null for an object that cannot join the others.
  const auto whole_of = [&](PyObject* object) -> PyObject* {
    if (!is_selection(object)) return PyArray_Check(real_of(object)) ? nullptr : object;
    const Selection& selection = selection_of(object);
    if (!are_equal_masks(selection.mask.ptr(), mask.ptr())) return nullptr;
    claim(selection.whole.ptr());
    return kept.emplace_back(selection.whole).ptr();
  };
  std::vector<PyObject*> wholes(inputs.size());
  std::ranges::transform(inputs, wholes.begin(), whole_of);
  PyObject* whole_out = out != nullptr && is_selection(out) ? whole_of(out) : nullptr;
  if (std::ranges::count(wholes, nullptr) != 0 || (out != nullptr && whole_out == nullptr))
    return {};
  nb::object result = defer(wholes, whole_out);
  if (!result.is_valid()) return {};
  if (out != nullptr) return nb::borrow(out);
  if (!PyTuple_Check(result.ptr())) return select(std::move(result), mask, count);
  nb::list parts;
  for (const nb::handle part : result) parts.append(select(nb::borrow(part), mask, count));
  return nb::tuple(parts);
}

void gather(Memory& memory) {
  const auto alive = memory.shared_from_this();
  const Selection selection = *std::exchange(memory.selection, std::nullopt);
  memory.is_incomplete = true;
  if (const LazyArray* whole = as_lazy(selection.whole.ptr())) {
    Session& session = *memory.session();
    session.settle(*whole->memory, false, "indexing by a mask");
    if (whole->memory->is_lost()) refuse(ErrorKind::Runtime, "the selected array has no values");
    session.note_hand_over("indexing by a mask", std::array{selection.whole.ptr()});
  }
  const nb::object real = nb::borrow(real_of(selection.whole.ptr()));
  const nb::object gathered = checked(PyObject_GetItem(real.ptr(), selection.mask.ptr()));
  if (memory.address == nullptr) memory.allocate();
  std::memcpy(memory.address, PyArray_DATA(as_array(gathered.ptr())),
              static_cast<std::size_t>(memory.bytes));
  memory.is_incomplete = false;
}

void gather_selections(Session& session) {
  gather_until(session, 0);
}

void bind_selections(nb::module_& module) {
  module.def("select", select);
  module.def("computed", [](nb::handle array, const char* reason) {
    claim(array.ptr());
    const LazyArray* lazy = as_lazy(array.ptr());
    if (lazy != nullptr) lazy->memory->session()->settle(*lazy->memory, false, reason);
    return nb::borrow(real_of(array.ptr()));
  });
  module.def(
      "selection_of",
      [](nb::handle array) -> nb::object {
        if (!is_selection(array.ptr())) return nb::none();
        return nb::make_tuple(selection_of(array.ptr()).whole, selection_of(array.ptr()).mask);
      },
      nb::arg().none());
}

}  // namespace lanewise::python::lazy
