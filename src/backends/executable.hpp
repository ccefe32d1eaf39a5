#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/faults.hpp"
#include "base/digest.hpp"
#include "base/place.hpp"
#include "codegen/llvm/abi.hpp"
#include "lanewise/driver.hpp"
#include "plan/addressing.hpp"
#include "runtime/cpu/thread_pool.hpp"

namespace lanewise::backends {

using runtime::cpu::Team;

/// What an operand of a kernel is, whatever its strides.
enum class Role : std::uint8_t {
  Array,
  /// A 0-d input.
  Single,
  /// A 0-d input that is not where the kernel runs, so its element goes among the arguments.
  Value,
  /// The first element of a table, which stays where it is, since the kernel reads the others.
  Table,
  /// In no memory: it counts the elements.
  Index,
};

/// One kernel over one loop nest, which has elements. It is all that a back end is told of a call.
struct Job {
  std::shared_ptr<const ir::Program> kernel;
  /// Of `kernel`.
  Digest digest;
  plan::Iteration iteration;
  plan::Choice choice;
  /// For each operand of `iteration`.
  std::vector<Role> roles;
  /// They say which faults are errors.
  const Rules* rules;
  /// The most threads to use.
  int threads;
  Target target;
  /// Of the arrays. If that is not a device of `target`, the job is only to be explained.
  Place place;
  /// It is launched by a program's workers, and never alone.
  bool is_for_program;

  /// `roles` in a code generator's terms: Single, Index, or else Strided.
  template <class Access>
  std::vector<Access> fixed_accesses() const {
    std::vector<Access> fixed;
    for (const Role role : roles) {
      fixed.push_back(role == Role::Array   ? Access::Strided
                      : role == Role::Index ? Access::Index
                                            : Access::Single);
    }
    return fixed;
  }
};

/// What changes from one launch of a kernel to the next.
struct Arguments {
  /// The first element of each operand of the iteration.
  char* const* data;
  const std::uint64_t* uniforms;
  /// Some output is also an input.
  bool in_place;
};

/// Where a launch runs. A back end reads the part that applies to it.
struct Venue {
  Team team = runtime::cpu::run_on_pool;
  /// Null is the device's default stream.
  StreamHandle stream = nullptr;
  /// A word of shared memory that takes the Status of a queued kernel's first error, or null.
  std::uint32_t* report = nullptr;
};

/// How far a search for code goes.
enum class Reach : std::uint8_t {
  Bundles,
  /// Memory, bundles and the disk cache.
  Stored,
  /// Those, and then the compiler. The search succeeds or throws.
  Compiler,
};

/// How a back end carries out a job. Once loaded it never changes, and any threads may launch it.
class Executable {
 public:
  /// Pieces of the text of `explain`.
  struct Description {
    /// The instruction set, if the target's name leaves that open.
    std::string_view variant{};
    /// How the work is shared out.
    std::string sharing{};
    /// What follows the loops' sizes.
    std::string tiles{};
    /// How each operand of the iteration is reached.
    std::vector<std::string_view> routes{};
    int threads = 1;
  };

  /// A model's figures: the time for one worker, and the tiles that workers can share.
  struct Effort {
    double nanoseconds = 0;
    std::int64_t tiles = 1;
  };

  using Accesses = std::vector<codegen::llvm::Access>;

  explicit Executable(Job job) : job_(std::move(job)) {}
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  const Job& job() const { return job_; }

  virtual Description describe() const = 0;
  /// The kernel, as the back end's compiler receives it.
  virtual std::string source() const = 0;
  /// The kernel's assembly for one of the back end's instruction sets, which need not run here.
  virtual std::string assembly(std::string_view instruction_set) const;
  virtual Effort effort() const { return {}; }
  /// Whether a framework's own kernel is bound to be faster.
  virtual bool is_slow() const { return false; }
  /// The device that thresholds are measured for. Empty for this machine's processor.
  virtual std::string_view model() const { return {}; }
  /// Roughly, the memory that it keeps alive.
  virtual std::size_t bytes_held() const { return 0; }
  /// For a record: how it steps through its operands, and how it would at other sizes.
  virtual std::vector<Accesses> recorded_accesses() const;

  /// Gets the kernel's code. False if it is out of reach.
  virtual bool load(Reach reach) = 0;
  /// Computes the outputs and returns their faults, or queues that on the venue's stream and
  /// returns none. If it throws, nothing was written or queued.
  virtual Faults launch(const Arguments& arguments, const Venue& venue) const = 0;

 protected:
  /// By default, each operand is read where it lies.
  virtual Accesses accesses() const;

 private:
  Job job_;
};

struct Launch {
  const Executable* executable;
  Arguments arguments;
};

}  // namespace lanewise::backends
