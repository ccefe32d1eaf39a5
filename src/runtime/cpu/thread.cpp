#include "runtime/cpu/thread.hpp"

#include <csignal>
#include <cstring>

namespace lanewise::runtime::cpu {

std::optional<pthread_t> start_thread(const char* name, void* (*entry)(void*), void* argument) {
  // A new thread inherits this mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, entry, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) return std::nullopt;
  pthread_setname_np(thread, name);
  pthread_detach(thread);
  return thread;
}

Affinity Affinity::of(pid_t process) {
  Affinity read;
  if (sched_getaffinity(process, sizeof read.mask, read.mask.data()) != 0)
    CPU_SET(0, read.mask.data());
  return read;
}

int Affinity::cores() const {
  return CPU_COUNT_S(sizeof mask, mask.data());
}

void Affinity::confine(pthread_t thread) const {
  pthread_setaffinity_np(thread, sizeof mask, mask.data());
}

bool Affinity::operator==(const Affinity& other) const {
  return std::memcmp(&mask, &other.mask, sizeof mask) == 0;
}

}  // namespace lanewise::runtime::cpu
