#pragma once

#include <pthread.h>

#include <memory>
#include <new>

#include "base/fork.hpp"

namespace lanewise {

/// A value for each thread, made at its first use and destroyed when the thread ends. A
/// thread_local object would be gone before the main thread's static destructors run, and those may
/// still call.
template <class T>
class PerThread {
 public:
  T& get() {
    const pthread_key_t key = keys_.get([] {
      pthread_key_t made{};
      if (pthread_key_create(&made, [](void* value) { delete static_cast<T*>(value); }) != 0)
        throw std::bad_alloc();
      return made;
    });
    if (void* value = pthread_getspecific(key)) [[likely]] {
      return *static_cast<T*>(value);
    }
    auto made = std::make_unique<T>();
    if (pthread_setspecific(key, made.get()) != 0) throw std::bad_alloc();
    return *made.release();
  }

 private:
  PerProcess<pthread_key_t> keys_;
};

}  // namespace lanewise
