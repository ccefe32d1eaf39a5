#pragma once

#include <vector>

#include "binder/context.hpp"
#include "runtime/cuda/module.hpp"

/// The ordered kind on CUDA. The scheduler uploads a launch's arguments into the callable's state,
/// as the parameters of kernels, which a capture copies. The workers are launches that read it.
namespace lanewise::binder::cuda {

/// State word `to` becomes argument word `from`, plus `plus`.
struct Patch {
  std::uint32_t from;
  std::uint32_t to;
  std::uint64_t plus;
};

/// The kernel takes five words: the addresses of state words `calls` and `ends`, of a word that is
/// zeroed before each run and of the slot's first error, and `count`.
struct Launch {
  const runtime::cuda::Kernel* kernel;
  std::uint32_t blocks;
  std::uint32_t threads;
  std::size_t calls;
  std::size_t ends;
  std::size_t count;
};

/// Kernels that apply patches, from parameters of 4 KiB and of the most that a launch can have.
struct Uploads {
  const runtime::cuda::Kernel* few;
  const runtime::cuda::Kernel* many;
};

/// The words at the start of the state that belong to the binder.
inline constexpr std::size_t kReservedWords = 2;

/// The launches run in order. The kernels must outlive the callable and every graph of it.
Blueprint make_blueprint(std::size_t argument_bytes, std::vector<std::uint64_t> state,
                         std::vector<Patch> patches, std::vector<Launch> launches, Uploads uploads);

Entries entries();

}  // namespace lanewise::binder::cuda
