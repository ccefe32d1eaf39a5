#pragma once

#include <pthread.h>
#include <sched.h>

#include <array>
#include <optional>

namespace lanewise::runtime::cpu {

/// Starts a detached thread that takes none of the program's signals. Nothing if the system
/// refuses.
std::optional<pthread_t> start_thread(const char* name, void* (*entry)(void*), void* argument);

/// The cores that the process may run on. It is the main thread's mask, as `taskset` has it, since
/// the caller may be a thread that was pinned for reasons of its own.
struct Affinity {
  std::array<cpu_set_t, 4> mask{};  // Room for 4096 cores.

  static Affinity of(pid_t process);

  int cores() const;
  void confine(pthread_t thread) const;
  bool operator==(const Affinity& other) const;
};

}  // namespace lanewise::runtime::cpu
