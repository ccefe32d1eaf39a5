#include "python/lazy/session.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <thread>

#include "base/error.hpp"
#include "python/arrays/numpy.hpp"
#include "python/arrays/numpy_api.hpp"
#include "python/arrays/operands.hpp"
#include "python/gil.hpp"
#include "python/lazy/selection.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;
using numpy::fields_of;

/// With this many calls pending, they run at the next point where a loop can be cut evenly.
constexpr std::size_t kManyCalls = 96;
constexpr std::size_t kMostCalls = 512;
constexpr std::size_t kMostPieces = 16;
constexpr std::int64_t kMostHeldBytes = std::int64_t{64} << 20U;
/// A smaller array is unlikely to be broadcast to a size that is worth a kernel.
constexpr std::int64_t kLeastAdopted = 32;
/// For an array past this size, the system is asked whether it could ever be allocated.
constexpr std::int64_t kHugeBytes = std::int64_t{1} << 30U;
constexpr std::size_t kMostDeferredOperands = 32;

class RunningFrontend final : public call::Frontend {
 public:
  explicit RunningFrontend(bool may_release_gil) : may_release_gil_(may_release_gil) {}

  char* allocate(const call::NewOutput& /*output*/) override {
    throw InternalError("a fused call lacks an output");
  }
  std::shared_ptr<const void> hold() override { return nullptr; }
  void blocking(FunctionRef<void()> work) override {
    may_release_gil_ ? without_gil(work) : work();
  }

 private:
  bool may_release_gil_;
};

std::int64_t size_of(PyObject* array) {
  const PyArrayObject_fields& fields = fields_of(array);
  std::int64_t size = 1;
  for (int dim = 0; dim < fields.nd; ++dim) size *= fields.dimensions[dim];
  return size;
}

/// Of the result, if the shapes broadcast. As a float, it cannot overflow.
double broadcast_size(std::span<PyObject* const> objects) {
  double size = 1;
  for (int back = 1;; ++back) {
    std::int64_t widest = -1;
    for (PyObject* object : objects) {
      PyObject* real = real_of(object);
      if (!PyArray_CheckExact(real) || fields_of(real).nd < back) continue;
      widest = std::max(widest, fields_of(real).dimensions[fields_of(real).nd - back]);
    }
    if (widest < 0) return size;
    size *= static_cast<double>(widest);
  }
}

bool has_weak_references(PyObject* array) {
  return fields_of(array).weakreflist != nullptr;
}

bool is_past_int64(const Operand& operand) {
  return operand.kind == Operand::Kind::Number && operand.number != Scalar::Kind::Typed &&
         (operand.number == Scalar::Kind::Huge || operand.dtype == DType::UInt64);
}

bool is_private(const LazyArray* lazy) {
  return lazy != nullptr && !lazy->memory->is_exposed();
}

bool awaits_reduction(PyObject* object) {
  const LazyArray* lazy = as_lazy(object);
  return lazy != nullptr && lazy->memory->follows_reduction && lazy->memory->is_written();
}

std::pair<const void*, int> current_site() {
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr) return {};
  const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  return {code.ptr(), PyFrame_GetLasti(frame)};
}

void count(Session::Counts& counts, const call::CheckedCall& call) {
  ++counts.deferred_calls;
  counts.deferred_elements += call.elements;
  if (std::ranges::find(counts.formulas, call.formula) == counts.formulas.end())
    counts.formulas.push_back(call.formula);
  for (const call::CheckedCall::Slot& slot : call.slots)
    counts.has_complex_numbers = counts.has_complex_numbers || is_complex(slot.dtype);
}

}  // namespace

nb::list describe_kernels(const graph::Graph& graph) {
  nb::list kernels;
  for (const graph::Node& node : graph.nodes) {
    kernels.append(nb::make_tuple(node.origins, node.shape(),
                                  std::ranges::count_if(node.arguments, &graph::Argument::reads),
                                  std::ranges::count_if(node.arguments, &graph::Argument::writes)));
  }
  return kernels;
}

bool is_operand(PyObject* object) {
  return Py_TYPE(object) == lazy_type || PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
         (PyArray_CheckExact(object) && numpy::has_plain_dtype(object)) || PyBool_Check(object) ||
         PyComplex_CheckExact(object) ||
         (PyArray_CheckAnyScalarExact(object) != 0 &&
          (PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool)));
}

void claim_from_other_thread(PyObject* object) {
  if (const Memory& memory = *as_lazy(object)->memory;
      memory.is_lost() || memory.session() == nullptr) {
    refuse(ErrorKind::Runtime,
           "this array has no values, since an error stopped the kernel that was to compute it");
  }
  const std::shared_ptr<Session> session = as_lazy(object)->memory->session()->shared_from_this();
  while (session->is_running_)
    without_gil([] { std::this_thread::sleep_for(std::chrono::microseconds(100)); });
  session->close("another thread uses one of the arrays");
  if (as_lazy(object) != nullptr) claim_from_other_thread(object);
}

Session::Session(std::int64_t least_elements, nb::object observer)
    : least_elements_(least_elements),
      observer_(std::move(observer)),
      threads_(call::threads_for({})) {}

Session::~Session() {
  // Only an interrupt that comes just before `leave` gets here with work to do.
  try {
    if (current_ == this) leave();
  } catch (const std::exception& error) {
    complain(error.what());
  }
}

void Session::open() {
  ensure(current_ == nullptr, "a thread has two fused calls open");
  current_ = this;
  is_open_ = true;
}

void Session::leave() {
  const auto forget = [](Session* /*session*/) { current_ = nullptr; };
  const std::unique_ptr<Session, decltype(forget)> at_end(this);
  close("the function ends");
}

void Session::close(const char* reason) {
  is_open_ = false;
  // Every memory must leave, whatever fails. The first error is the one to report.
  do {
    try {
      gather_selections(*this);
      run(reason);
      while (!memories.empty()) memories.front()->release();
    } catch (const std::exception&) {
      if (!failure_) failure_ = std::current_exception();
    }
  } while (!memories.empty());
  if (failure_) std::rethrow_exception(failure_);
}

void Session::run(const char* reason, call::Storage* spared) {
  if (pending_.size() == 0) return;
  const auto held_back = spared != nullptr ? pending_.spare(*spared) : std::vector<std::size_t>{};
  const bool is_own_thread = current_ == this;
  RunningFrontend frontend(is_own_thread);
  const std::uint64_t misses = pending_.misses();
  std::shared_ptr<const call::FusedCalls> fused;
  held_bytes_ = 0;
  assignments_.clear();
  is_running_ = true;
  try {
    fused = pending_.run(frontend);
  } catch (const std::exception&) {
    is_running_ = false;
    if (!failure_) failure_ = std::current_exception();
    throw;
  }
  is_running_ = false;
  ++counts.runs;
  counts.cache_misses += static_cast<std::int64_t>(pending_.misses() - misses);
  if (!observer_.is_none())
    observer_.attr("ran")(reason, describe_kernels(fused->graph), held_back);
}

/// A loop is cut between its statements, or else always at the same instruction, so that its
/// pieces have few distinct kernels.
void Session::run_if_long() {
  const std::size_t calls = pending_.size();
  if (held_bytes_ > kMostHeldBytes || calls >= kMostCalls ||
      (calls >= kManyCalls &&
       (ends_in_assignment_ || (calls >= 2 * kManyCalls && current_site() == first_site_)))) {
    run("much work is pending");
  }
  if (ends_in_step_) run("a step of a loop ends");
  if (pending_.size() == 0) first_site_ = current_site();
}

/// Steps that write to different places, as in `a[i] = ...`, may meet in ever new ways, and each
/// way would be a kernel of its own. So they run one by one.
void Session::note_assignment(call::Location target) {
  // The pieces of a new array, as from `concatenate`, are better computed together.
  if (target.storage->address == nullptr && assignments_.size() < kMostPieces) {
    assignments_.push_back({{}, target});
    return;
  }
  const Site site = current_site();
  ends_in_step_ = std::ranges::find(moving_sites_, site) != moving_sites_.end();
  const auto has_moved = [&](const Assignment& earlier) {
    return earlier.site == site && earlier.target.storage == target.storage &&
           earlier.target.offset != target.offset;
  };
  if (!ends_in_step_ && std::ranges::any_of(assignments_, has_moved)) {
    moving_sites_.push_back(site);
    ends_in_step_ = true;
  }
  assignments_.push_back({site, target});
}

nb::object Session::defer(const ops::Formula& formula, std::span<PyObject* const> inputs,
                          PyObject* out) {
  const double size = broadcast_size(out != nullptr && !formula.rows ? std::span(&out, 1) : inputs);
  const std::size_t total = inputs.size() + formula.results.size();
  const bool is_small =
      size < static_cast<double>(least_elements_) && std::ranges::none_of(inputs, awaits_reduction);
  if (is_small || total > kMostDeferredOperands) return {};
  run_if_long();
  std::array<Operand, kMostDeferredOperands> room;  // NOLINT(*-member-init): `check` writes it.
  const std::span operands(room.data(), total);
  auto call = is_open_ ? check(formula, inputs, out, operands) : nullptr;
  return call ? record(std::move(call), inputs, out, operands) : nb::object();
}

std::shared_ptr<const call::CheckedCall> Session::check(const ops::Formula& formula,
                                                        std::span<PyObject* const> inputs,
                                                        PyObject* out,
                                                        std::span<Operand> operands) {
  const auto refused = [&](const char* reason) {
    if (!observer_.is_none()) refusal_ = reason;
    return nullptr;
  };
  if (!std::ranges::all_of(inputs, is_operand)) return refused("an operand is of another kind");
  if (out != nullptr && !is_private(as_lazy(out)))
    return refused("the array that it writes can be reached without a stand-in");
  if (out != nullptr && !PyArray_ISWRITEABLE(as_array(real_of(out))))
    return refused("the array that it writes is read-only");
  if (numpy::errors_are_heeded()) return refused("np.errstate asks for floating-point errors");
  try {
    std::ranges::fill(operands.subspan(inputs.size()), Operand::absent());
    if (out != nullptr) operands.back() = numpy::describe(real_of(out));
    std::ranges::transform(inputs, operands.begin(), [](PyObject* input) {
      PyObject* real = real_of(input);
      return PyArray_CheckExact(real) ? numpy::describe(real) : describe_number(real);
    });
    if (std::ranges::any_of(operands, is_past_int64))
      return refused("NumPy has rules of its own for so large an integer");
    auto call = call::check({formula, operands, {Framework::NumPy, DType::Float64}, {}, threads_});
    if (call->can_fail) return refused("it can raise an error for some values");
    if (call->slots.back().bytes > kHugeBytes)
      runtime::cpu::check_buffer_size(static_cast<std::size_t>(call->slots.back().bytes));
    const bool is_scalar = call->slots.back().layout.shape.empty() && !formula.rows;
    return call->elements != 0 && !is_scalar ? call : nullptr;
  } catch (const Error& error) {
    // NumPy raises its own error, or has a way that Lanewise lacks.
    ++counts.cache_misses;
    return refused(error.what());
  }
}

nb::object Session::record(std::shared_ptr<const call::CheckedCall> call,
                           std::span<PyObject* const> inputs, PyObject* out,
                           std::span<Operand> operands) {
  std::array<call::Location, kMostDeferredOperands> locations;
  std::vector<std::shared_ptr<Memory>> borrowed;
  bool must_run = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!operands[i].is_array()) continue;
    if (const LazyArray* lazy = as_lazy(inputs[i]); is_private(lazy)) {
      locations[i] = lazy->memory->locate(lazy->real);
      continue;
    }
    // The array may change unseen, so the call gets a copy of it, or else runs at once.
    PyObject* real = real_of(inputs[i]);
    const bool is_copied =
        !is_worth_deferring(size_of(real)) && PyArray_ISONESEGMENT(as_array(real));
    must_run = must_run || !is_copied;
    borrowed.push_back(std::make_shared<Memory>(
        *this,
        is_copied ? checked(PyArray_NewCopy(as_array(real), NPY_KEEPORDER)) : nb::borrow(real)));
    locations[i] = {borrowed.back().get(), 0};
  }
  const std::size_t results = operands.size() - inputs.size();
  nb::object returned =
      results > 1 ? checked(PyTuple_New(static_cast<Py_ssize_t>(results))) : nb::object();
  for (std::size_t i = inputs.size(); i < operands.size(); ++i) {
    const call::CheckedCall::Slot& slot = call->slots[i];
    nb::object result = out != nullptr
                            ? nb::borrow(out)
                            : Memory::make_unallocated(*this, slot.dtype, slot.layout.shape,
                                                       slot.layout.strides.data());
    const LazyArray& lazy = *as_lazy(result.ptr());
    locations[i] = lazy.memory->locate(lazy.real);
    if (out == nullptr)
      lazy.memory->follows_reduction = call->formula->rows || !is_worth_deferring(call->elements);
    if (results == 1) {
      returned = std::move(result);
    } else {
      PyTuple_SET_ITEM(returned.ptr(), static_cast<Py_ssize_t>(i - inputs.size()),
                       result.release().ptr());
    }
  }
  count(counts, *call);
  ends_in_assignment_ = out != nullptr;
  ends_in_step_ = false;
  if (out != nullptr) note_assignment(locations[inputs.size()]);
  const ops::Formula& formula = *call->formula;
  pending_.add(std::move(call), operands, locations);
  if (!observer_.is_none()) observer_.attr("deferred")(formula.name);
  if (must_run) run("an operand can be reached without a stand-in");
  // NumPy gives a scalar, for which there is no stand-in. Python still holds the operand.
  if (formula.rows && results == 1 && fields_of(real_of(returned.ptr())).nd == 0)
    run("a reduction gives a number", locations[0].storage);
  return returned;
}

nb::object Session::adopt(nb::object made) {
  PyObject* array = made.ptr();
  if (!is_open_ || !PyArray_CheckExact(array) ||
      size_of(array) < std::min(kLeastAdopted, least_elements_) || !numpy::has_plain_dtype(array)) {
    return made;
  }
  PyObject* root = fields_of(array).base != nullptr ? fields_of(array).base : array;
  if (Py_REFCNT(array) != 1 || Py_REFCNT(root) != 1 || !PyArray_CheckExact(root) ||
      PyArray_CHKFLAGS(as_array(root), NPY_ARRAY_OWNDATA) == 0 || fields_of(root).base != nullptr ||
      has_weak_references(array) || has_weak_references(root)) {
    return made;
  }
  return Memory::make_stand_in(std::make_shared<Memory>(*this, nb::borrow(root)), std::move(made));
}

void Session::note_hand_over(const char* name, std::span<PyObject* const> objects) {
  if (observer_.is_none()) return;
  const bool is_large = std::ranges::any_of(objects, [&](PyObject* object) {
    return PyArray_Check(real_of(object)) && is_worth_deferring(size_of(real_of(object)));
  });
  if (is_large) observer_.attr("handed_over")(name, std::exchange(refusal_, {}));
}

}  // namespace lanewise::python::lazy
