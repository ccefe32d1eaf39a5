#include "python/lazy/session.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <thread>

#include "base/error.hpp"
#include "python/arrays/numpy.hpp"
#include "python/arrays/numpy_api.hpp"
#include "python/arrays/operands.hpp"
#include "python/gil.hpp"
#include "python/launch/current_stream.hpp"
#include "python/lazy/formulas.hpp"
#include "python/lazy/selection.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;
using numpy::fields_of;

/// With this many calls pending, they run at the next point where a loop can be cut evenly.
constexpr std::size_t kManyCalls = 96;
/// Calls on so many elements dwarf the cost of fusing more of them, and may then share the cache.
constexpr std::int64_t kHugeCallElements = std::int64_t{1} << 20U;
constexpr std::size_t kManyHugeCalls = 224;
constexpr std::size_t kMostCalls = 512;
constexpr std::size_t kMostPieces = 16;
constexpr std::int64_t kMostHeldBytes = std::int64_t{64} << 20U;
/// A smaller array is unlikely to be broadcast to a size that is worth a kernel.
constexpr std::int64_t kLeastStoodIn = 32;
/// Past the first bound, as in a loop over the rows of a triangle, small ops are left to NumPy. The
/// second depends on the caches, so it applies only to ops whose bits are NumPy's.
constexpr int kMostSmallSizes = 48;
constexpr std::int64_t kMostMisses = 32;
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

Session::Session(std::int64_t least_elements, SmallOps small_ops, nb::object observer)
    : least_elements_(least_elements), observer_(std::move(observer)) {
  begin(small_ops);
}

void Session::begin(SmallOps small_ops) {
  small_ops_ = small_ops;
  least_stood_in_ = small_ops != SmallOps::None ? 1 : std::min(kLeastStoodIn, least_elements_);
  threads_ = call::threads_for({});
}

void Session::reset(SmallOps small_ops) {
  begin(small_ops);
  is_judged_ = false;
  counts = {};
  small_sizes_.reset();
  distinct_small_sizes_ = 0;
  selections.clear();
  moving_sites_.clear();
  ends_in_assignment_ = ends_in_step_ = false;
  failure_ = nullptr;
}

Session::~Session() {
  // Only an interrupt that comes just before `leave` gets here with work to do.
  try {
    if (current_ == this) leave();
  } catch (const std::exception& error) {
    complain(error.what());
  }
}

bool Session::may_open() {
  return current_ == nullptr && call::this_thread.recorder == nullptr && !current_stream() &&
         can_become_arrays();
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
      while (!memories.empty()) memories.back()->release();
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
  checked_indices = {};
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
  if (small_ops_ == SmallOps::All && counts.cache_misses > kMostMisses)
    small_ops_ = SmallOps::Inexact;
  if (!observer_.is_none())
    observer_.attr("ran")(reason, describe_kernels(fused->graph), held_back);
}

/// A loop is cut between its statements, or else always at the same instruction, so that its
/// pieces have few distinct kernels.
const char* Session::reason_to_cut() const {
  const std::size_t calls = pending_.size();
  const std::size_t many = last_elements_ >= kHugeCallElements ? kManyHugeCalls : kManyCalls;
  if (calls == 0) return nullptr;
  if (held_bytes_ > kMostHeldBytes || calls >= kMostCalls ||
      (calls >= many &&
       (ends_in_assignment_ || (calls >= 2 * many && current_site() == first_site_)))) {
    return "much work is pending";
  }
  return ends_in_step_ ? "a step of a loop ends" : nullptr;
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

bool Session::takes_small(const ops::Formula& formula, std::span<PyObject* const> inputs,
                          std::size_t elements) {
  if (small_ops_ != SmallOps::None && !small_sizes_[elements % small_sizes_.size()]) {
    small_sizes_[elements % small_sizes_.size()] = true;
    if (++distinct_small_sizes_ > kMostSmallSizes) {
      // What is deferred from here on must not depend on which exact ops were.
      run("small ops have many different sizes");
      small_ops_ = SmallOps::None;
      for (Memory* memory : memories) memory->follows_reduction = false;
    }
  }
  return small_ops_ == SmallOps::All ||
         (small_ops_ == SmallOps::Inexact && !is_exact(formula, inputs)) ||
         std::ranges::any_of(inputs, awaits_reduction);
}

nb::object Session::defer(const ops::Formula& formula, std::span<PyObject* const> inputs,
                          PyObject* out) {
  const CallKey key(formula, inputs, out, threads_);
  const KnownCall* known = find_known_call(key);
  const double size =
      known != nullptr
          ? known->size
          : broadcast_size(out != nullptr && !formula.rows ? std::span(&out, 1) : inputs);
  const bool is_small = size < static_cast<double>(least_elements_);
  if (is_small && !takes_small(formula, inputs, static_cast<std::size_t>(size))) return {};
  if (const char* reason = reason_to_cut()) run(reason);
  if (pending_.size() == 0) first_site_ = current_site();
  if (!is_open_ || !may_note(out)) return {};

  // Python code may have run since the first look.
  if (known = find_known_call(key); known != nullptr) {
    nb::object result = out != nullptr ? nb::borrow(out)
                                       : Memory::make_unallocated(*this, known->result_model.ptr(),
                                                                  known->result_form);
    if (out == nullptr) as_lazy(result.ptr())->form = known->result_form;
    record(known->call, inputs, result.ptr(), out != nullptr);
    return result;
  }
  auto call = check(formula, inputs, out);
  if (!call) return {};
  nb::object results = out != nullptr ? nb::borrow(out) : make_results(*call);
  if (key.is_valid() && formula.results.size() == 1 && call->program->lowered.checks.empty())
    remember_call(key, {call, size}, out != nullptr ? nullptr : as_lazy(results.ptr()));
  record(std::move(call), inputs, results.ptr(), out != nullptr);
  return results;
}

std::nullptr_t Session::refuse_call(const char* reason) {
  if (!observer_.is_none()) refusal_ = reason;
  return nullptr;
}

bool Session::may_note(PyObject* out) {
  const char* reason = nullptr;
  if (out != nullptr && !is_private(as_lazy(out))) {
    reason = "the array that it writes can be reached without a stand-in";
  } else if (out != nullptr && !PyArray_ISWRITEABLE(as_array(real_of(out)))) {
    reason = "the array that it writes is read-only";
  } else if (numpy::errors_are_heeded()) {
    reason = "np.errstate asks for floating-point errors";
  }
  if (reason != nullptr) refuse_call(reason);
  return reason == nullptr;
}

[[gnu::noinline]] std::shared_ptr<const call::CheckedCall> Session::check(
    const ops::Formula& formula, std::span<PyObject* const> inputs, PyObject* out) {
  const std::size_t total = inputs.size() + formula.results.size();
  if (total > kMostDeferredOperands) return nullptr;
  if (!std::ranges::all_of(inputs, is_operand)) return refuse_call("an operand is of another kind");
  std::array<Operand, kMostDeferredOperands> room;  // NOLINT(*-member-init)
  const std::span operands(room.data(), total);
  try {
    std::ranges::fill(operands.subspan(inputs.size()), Operand::absent());
    if (out != nullptr) operands.back() = numpy::describe(real_of(out));
    std::ranges::transform(inputs, operands.begin(), [](PyObject* input) {
      PyObject* real = real_of(input);
      return PyArray_CheckExact(real) ? numpy::describe(real) : describe_number(real);
    });
    if (std::ranges::any_of(operands, is_past_int64))
      return refuse_call("NumPy has rules of its own for so large an integer");
    auto call = call::check({formula, operands, {Framework::NumPy, DType::Float64}, {}, threads_});
    if (call->can_fail) return refuse_call("it can raise an error for some values");
    if (call->slots.back().bytes > kHugeBytes)
      runtime::cpu::check_buffer_size(static_cast<std::size_t>(call->slots.back().bytes));
    const bool is_scalar = call->slots.back().layout.shape.empty() && !formula.rows;
    return call->elements != 0 && !is_scalar ? call : nullptr;
  } catch (const Error& error) {
    // NumPy raises its own error, or has a way that Lanewise lacks.
    ++counts.cache_misses;
    return refuse_call(error.what());
  }
}

nb::object Session::make_results(const call::CheckedCall& call) {
  const auto make = [&](const call::CheckedCall::Slot& slot) {
    return Memory::make_unallocated(*this, slot.dtype, slot.layout.shape,
                                    slot.layout.strides.data());
  };
  const std::size_t count = call.formula->results.size();
  if (count == 1) return make(call.slots.back());
  nb::list results;
  for (const auto& slot : std::span(call.slots).last(count)) results.append(make(slot));
  return nb::tuple(results);
}

/// The call gets a copy of a small array, and must run at once on any other.
[[gnu::noinline]] std::shared_ptr<Memory> Session::borrow(PyObject* real, bool& must_run) {
  const bool is_copied = !is_worth_deferring(size_of(real)) && PyArray_ISONESEGMENT(as_array(real));
  must_run = must_run || !is_copied;
  return std::make_shared<Memory>(
      *this,
      is_copied ? checked(PyArray_NewCopy(as_array(real), NPY_KEEPORDER)) : nb::borrow(real));
}

void Session::record(std::shared_ptr<const call::CheckedCall> call,
                     std::span<PyObject* const> inputs, PyObject* results, bool is_assignment) {
  // NOLINTBEGIN(*-member-init): they are written as far as they are read.
  std::array<call::Location, kMostDeferredOperands> locations;
  std::array<Operand, kMostDeferredOperands> numbers;
  // NOLINTEND(*-member-init)
  std::vector<std::shared_ptr<Memory>> borrowed;
  bool must_run = false;
  std::size_t total = 0;
  for (PyObject* input : inputs) {
    if (const LazyArray* lazy = as_lazy(input); is_private(lazy)) {
      locations[total] = lazy->memory->locate(lazy->real);
    } else if (PyArray_CheckExact(real_of(input))) {
      locations[total] = {borrowed.emplace_back(borrow(real_of(input), must_run)).get(), 0};
    } else {
      locations[total] = {};
      numbers[total] = PyFloat_CheckExact(input)
                           ? Operand::scalar(Scalar::of(PyFloat_AS_DOUBLE(input)))
                           : describe_number(input);
    }
    ++total;
  }
  const ops::Formula& formula = *call->formula;
  last_elements_ = call->elements;
  for (PyObject* result : parts_of(results)) {
    const LazyArray& lazy = *as_lazy(result);
    locations[total++] = lazy.memory->locate(lazy.real);
    if (!is_assignment) lazy.memory->follows_reduction = formula.rows || !may_defer(last_elements_);
  }
  if (is_judged_) count(counts, *call);
  ends_in_assignment_ = is_assignment;
  ends_in_step_ = false;
  if (is_assignment) note_assignment(locations[inputs.size()]);
  const bool gives_number =
      formula.rows && total == inputs.size() + 1 && call->slots.back().layout.shape.empty();
  pending_.add(std::move(call), std::span(numbers).first(total), locations);
  if (!observer_.is_none()) observer_.attr("deferred")(formula.name);
  if (must_run) run("an operand can be reached without a stand-in");
  // NumPy gives a scalar, for which there is no stand-in. Python still holds the operand.
  if (gives_number) {
    run("a reduction gives a number",
        is_worth_deferring(last_elements_) ? locations[0].storage : nullptr);
  }
}

nb::object Session::adopt(nb::object made) {
  PyObject* array = made.ptr();
  if (!is_open_ || !PyArray_CheckExact(array) || !wants_stand_in(size_of(array)) ||
      !numpy::has_plain_dtype(array)) {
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
