#pragma once

#include "engine/backends.hpp"
#include "engine/queue/stream.hpp"

namespace lanewise::engine {

/// The binder's owner, with a stream for the launches that have none. Make it with
/// runtime::make_retiring.
struct Context {
  Context(const Backend& backend, const Capacity& capacity, std::chrono::nanoseconds deadline)
      : owner(backend.device, {backend.entries, capacity, deadline}),
        home(runtime::make_retiring<Stream>(backend)) {}

  void close() {
    check_may_queue("closing a context");
    owner.close();
  }

  binder::Context owner;
  std::shared_ptr<Stream> home;
};

}  // namespace lanewise::engine
