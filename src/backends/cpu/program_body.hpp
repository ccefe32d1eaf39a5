#pragma once

#include "backends/cpu/executable.hpp"
#include "backends/program_work.hpp"
#include "backends/tasks.hpp"
#include "binder/cpu/entries.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::backends::cpu {

/// Carries out a program's tasks. It has all the scratch that they need.
class ProgramBody final : public binder::cpu::Body {
 public:
  ProgramBody(const ProgramWork& work, const Tasks& tasks);

  Status execute(binder::protocol::Item item, const std::byte* arguments,
                 int worker) const noexcept override;

 private:
  /// The program's kernels, packed in the order that they run.
  struct PackedKernel {
    const Schedule* schedule;
    const Kernel* kernel;
    const Rules* rules;
    std::uint32_t first_buffer;
    std::uint32_t buffer_count;
    std::uint32_t first_uniform;
    bool in_place;
  };

  ProgramArguments layout_;
  std::vector<PackedKernel> kernels_;
  std::vector<std::uint32_t> buffers_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> parts_;
  std::vector<std::shared_ptr<const Executable>> executables_;
  std::int64_t scratch_apart_ = 0;
  runtime::cpu::Buffer scratch_;
};

binder::Blueprint make_blueprint(const ProgramWork& work);

}  // namespace lanewise::backends::cpu
