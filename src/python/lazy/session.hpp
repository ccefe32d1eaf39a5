#pragma once

#include <nanobind/nanobind.h>

#include <bitset>
#include <memory>
#include <span>

#include "call/deferred.hpp"
#include "python/lazy/known_calls.hpp"
#include "python/lazy/memory.hpp"
#include "python/lazy/selection.hpp"

namespace lanewise::python::lazy {

/// Which ops on few elements are deferred, of those that need no Python to be noted.
enum class SmallOps : std::uint8_t {
  None,
  /// Those whose bits may differ from NumPy's. So a result has the same bits as under All.
  Inexact,
  All,
};

/// A row-major array of indices that are all below a table's size.
struct CheckedIndices {
  const Memory* memory = nullptr;
  const void* data = nullptr;
  std::int64_t count = 0;
  std::int64_t itemsize = 0;
  std::int64_t table_size = 0;

  bool operator==(const CheckedIndices&) const = default;
};

/// One call of a fused function: its pending work, and the memory that has stand-ins. It belongs to
/// the thread that opened it. Used under the GIL.
class Session : public std::enable_shared_from_this<Session> {
 public:
  /// What the call did, from which Python judges whether deferring paid.
  struct Counts {
    std::int64_t deferred_calls = 0;
    std::int64_t deferred_elements = 0;
    std::int64_t runs = 0;
    /// Of plans and of fused sequences.
    std::int64_t cache_misses = 0;
    /// Indexing and operators that went straight to NumPy.
    std::int64_t direct_calls = 0;
    std::int64_t hand_overs = 0;
    /// Of the calls that were deferred, each once. A session that was reset lists none.
    std::vector<std::shared_ptr<const ops::Formula>> formulas;
    bool has_complex_numbers = false;
  };

  /// A call with fewer elements than `least_elements` is small. `observer` is None, or a
  /// `lanewise._fuse.explanation.Observer`.
  Session(std::int64_t least_elements, SmallOps small_ops, nanobind::object observer);
  /// Lets a session that has been left serve another call, which is not to be judged.
  void reset(SmallOps small_ops);

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// This thread's, from `open` until `leave`, even if it is closed. Null if there is none.
  static Session* current() { return current_; }
  /// Not inside another session, `prepare` or a stream.
  static bool may_open();
  void open();
  void leave();
  /// Runs what is pending, and turns every stand-in into an ndarray. Any thread may.
  void close(const char* reason);
  bool is_open() const { return is_open_; }

  /// Notes a call on stand-ins, arrays and numbers, and returns its result, or a tuple of several.
  /// Null if NumPy is to make the call, as for one that is small or would fail. `out` may be null.
  nanobind::object defer(const ops::Formula& formula, std::span<PyObject* const> inputs,
                         PyObject* out);
  bool is_worth_deferring(std::int64_t elements) const { return elements >= least_elements_; }
  /// Whether `defer` could take a call on so many elements, be it small.
  bool may_defer(std::int64_t elements) const {
    return small_ops_ != SmallOps::None || is_worth_deferring(elements);
  }
  bool wants_stand_in(std::int64_t elements) const { return elements >= least_stood_in_; }
  /// It falls during a call whose small ops keep changing, since each change needs new plans.
  SmallOps small_ops() const { return small_ops_; }

  /// Lets NumPy read the memory, and with `may_write` change it.
  void settle(Memory& memory, bool may_write, const char* reason) {
    if (may_write ? memory.is_used() : memory.is_written()) run(reason);
    if (memory.address == nullptr) memory.allocate();
  }
  /// With `spared`, the calls that write that memory may stay pending.
  void run(const char* reason, call::Storage* spared = nullptr);

  /// A stand-in for an array that nothing else can reach, and otherwise the object itself.
  nanobind::object adopt(nanobind::object made);
  /// Tells the observer of work that NumPy does on these, if some of it is large.
  void note_hand_over(const char* name, std::span<PyObject* const> objects);
  /// As `call::Deferred::abandon`. False while kernels run, since they may not have the GIL.
  bool abandon(Memory& memory) {
    if (!is_running_) pending_.abandon(memory);
    return !is_running_;
  }
  /// Memory that only pending calls keep alive.
  void note_held(std::int64_t bytes) { held_bytes_ += bytes; }

  Counts counts;
  /// Of the last lookup, until its call runs. Meanwhile only a pending call can change them.
  CheckedIndices checked_indices;
  std::vector<Memory*> memories;
  /// The oldest first. Some may have been gathered since.
  std::vector<std::weak_ptr<Memory>> selections;

 private:
  /// A line of the function, down to the instruction.
  using Site = std::pair<const void*, int>;
  struct Assignment {
    Site site;
    call::Location target;
  };
  friend void claim_from_other_thread(PyObject* object);

  void begin(SmallOps small_ops);
  /// These two note why they refuse.
  bool may_note(PyObject* out);
  std::shared_ptr<const call::CheckedCall> check(const ops::Formula& formula,
                                                 std::span<PyObject* const> inputs, PyObject* out);
  std::nullptr_t refuse_call(const char* reason);
  /// Stand-ins for the call's new arrays: one, or a tuple of several.
  nanobind::object make_results(const call::CheckedCall& call);
  /// `results` is `out`, or else is new.
  void record(std::shared_ptr<const call::CheckedCall> call, std::span<PyObject* const> inputs,
              PyObject* results, bool is_assignment);
  /// For an operand that can change unseen. The caller keeps the memory until the call is added.
  std::shared_ptr<Memory> borrow(PyObject* real, bool& must_run);
  bool takes_small(const ops::Formula& formula, std::span<PyObject* const> inputs,
                   std::size_t elements);
  /// Null, or why the pending calls are to run before the next is noted.
  const char* reason_to_cut() const;
  void note_assignment(call::Location target);

  static inline constinit thread_local Session* current_ = nullptr;

  std::int64_t least_elements_;
  std::int64_t least_stood_in_ = 0;
  SmallOps small_ops_ = SmallOps::None;
  /// The numbers of elements that small ops have had, modulo its size, and how many are set.
  std::bitset<2048> small_sizes_;
  int distinct_small_sizes_ = 0;
  nanobind::object observer_;
  call::Deferred pending_;
  int threads_ = 1;
  std::int64_t held_bytes_ = 0;
  /// Of the last call that was noted.
  std::int64_t last_elements_ = 0;
  Site first_site_{};
  /// Those that are pending.
  std::vector<Assignment> assignments_;
  /// Of assignments whose target moves from one step of a loop to the next.
  std::vector<Site> moving_sites_;
  bool ends_in_assignment_ = false;
  bool ends_in_step_ = false;
  bool is_judged_ = true;
  bool is_open_ = false;
  /// Kernels are running, perhaps without the GIL.
  bool is_running_ = false;
  /// Of a run whose writes are lost. The call ends with it, even if some code has caught it.
  std::exception_ptr failure_;
  /// Why the latest call was not deferred, if it was large enough.
  std::string refusal_;
};

void claim_from_other_thread(PyObject* object);

/// Must come before any use of an object that may be a stand-in. One of another thread's becomes an
/// ndarray, and a selection is gathered. Throws for one whose elements are lost.
inline void claim(PyObject* object) {
  const LazyArray* lazy = as_lazy(object);
  if (lazy == nullptr) return;
  Memory& memory = *lazy->memory;
  if (memory.session() != Session::current() || memory.is_lost()) {
    claim_from_other_thread(object);
  } else if (memory.selection) {
    gather(memory);
  }
}

/// For each kernel: the calls that it covers, its shape, and how many arrays it reads and writes.
nanobind::list describe_kernels(const graph::Graph& graph);

/// Whether a kernel can take it: a stand-in, a plain ndarray or a number.
bool is_operand(PyObject* object);

}  // namespace lanewise::python::lazy
