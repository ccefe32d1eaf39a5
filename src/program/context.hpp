#pragma once

#include "backends/registry.hpp"
#include "binder/context.hpp"
#include "stream/stream.hpp"

namespace lanewise::program {

/// The binder's owner, with a stream for the launches that have none. Make it with
/// runtime::make_retiring.
struct Context {
  Context(const backends::OpenDevice& opened, const Capacity& capacity,
          std::chrono::nanoseconds deadline)
      : owner(opened.device, {opened.backend.entries(), capacity, deadline}),
        home(runtime::make_retiring<stream::Stream>(opened)) {}

  void close() {
    call::check_may_queue("closing a context");
    owner.close();
  }

  binder::Context owner;
  std::shared_ptr<stream::Stream> home;
};

}  // namespace lanewise::program
