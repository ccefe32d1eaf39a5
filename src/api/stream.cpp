#include "lanewise/stream.hpp"

#include <pthread.h>

#include "api/current_stream.hpp"
#include "backends/registry.hpp"
#include "base/error.hpp"
#include "stream/captured_graph.hpp"

namespace lanewise {
namespace {

[[gnu::constructor]] void leave_streams_at_fork() {
  pthread_atfork(nullptr, nullptr, [] { current_stream = nullptr; });
}

}  // namespace

struct detail::EventState final : stream::Event {
  using stream::Event::Event;
};

struct detail::GraphState final : stream::CapturedGraph {
  using CapturedGraph::CapturedGraph;
};

using runtime::collect;
using runtime::make_retiring;

Event::Event(std::string_view device)
    : event_(make_retiring<detail::EventState>(backends::open_device(device))) {}

bool Event::synchronize(std::chrono::nanoseconds timeout) const {
  const runtime::CollectAtExit collecting;
  return event_->synchronize(timeout);
}

Stream::Stream(std::string_view device)
    : stream_(make_retiring<detail::StreamState>(backends::open_device(device))) {}

void Stream::call(std::function<void()> function) const {
  if (!function) refuse(ErrorKind::Value, "Stream::call: the function is empty");
  collect();
  stream_->call(std::move(function));
}

void Stream::record(const Event& event) const {
  stream_->record(*event.event_);
}

void Stream::wait(const Event& event) const {
  stream_->wait(*event.event_);
}

bool Stream::synchronize(std::chrono::nanoseconds timeout) const {
  const runtime::CollectAtExit collecting;
  return stream_->synchronize(timeout);
}

bool Stream::is_capturing() const {
  return stream_->capture() != nullptr;
}

StreamScope::StreamScope(Stream stream)
    : stream_(std::move(stream)),
      outer_(std::exchange(current_stream, stream_.stream_.get())),
      forks_(fork_depth()) {}

StreamScope::~StreamScope() {
  if (forks_ == fork_depth()) current_stream = outer_;
}

Graph::Graph(const Stream& stream, const std::function<void()>& work)
    : graph_(make_retiring<detail::GraphState>(stream.stream_)) {
  const runtime::CollectAtExit collecting;
  graph_->begin();
  try {
    const StreamScope scope(stream);
    work();
  } catch (...) {
    graph_->abandon();
    throw;
  }
  graph_->end();
}

void Graph::replay() const {
  graph_->replay(current_stream);
}

void Graph::replay(const Stream& stream) const {
  graph_->replay(stream.stream_.get());
}

void Graph::close() const {
  graph_->close();
  collect();
}

}  // namespace lanewise
