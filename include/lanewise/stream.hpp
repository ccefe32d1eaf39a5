#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "lanewise/export.hpp"

// Streams, events and graphs are handles: copies share one object, which any threads may use.
namespace lanewise {
namespace detail {
struct EventState;
struct GraphState;
struct StreamState;
}  // namespace detail

/// A point in a stream's work.
class LANEWISE_API Event {
 public:
  explicit Event(std::string_view device = "cpu");

  /// Whether the work before its latest record has finished. True if it has none.
  bool query() const { return synchronize({}); }
  /// As the stream's.
  bool synchronize(std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max()) const;

 private:
  friend class Stream;

  std::shared_ptr<detail::EventState> event_;
};

/// Work that runs in order, apart from the thread that queues it. Queued work keeps each Array that
/// it uses alive. The memory of a View or a range is the caller's to keep.
class LANEWISE_API Stream {
 public:
  explicit Stream(std::string_view device = "cpu");

  /// Queues a host function. What it throws is thrown by the next `synchronize`. It may call
  /// kernels, which run at once, but may not queue work, launch a program or wait for a stream.
  void call(std::function<void()> function) const;
  void record(const Event& event) const;
  /// Later work waits for the event's latest record.
  void wait(const Event& event) const;

  bool query() const { return synchronize({}); }
  /// Waits for the work that is queued now, and throws its first error. False if time runs out.
  bool synchronize(std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max()) const;
  bool is_capturing() const;

 private:
  friend class Graph;
  friend class StreamScope;

  std::shared_ptr<detail::StreamState> stream_;
};

/// While it lives, this thread's kernel calls and programs are queued on the stream. Keep it
/// on the stack.
class LANEWISE_API StreamScope {
 public:
  explicit StreamScope(Stream stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

 private:
  Stream stream_;
  detail::StreamState* outer_;
  std::uint32_t forks_;
};

/// Captured work. It uses the addresses and the numbers that were captured.
class LANEWISE_API Graph {
 public:
  /// See `capture`.
  Graph(const Stream& stream, const std::function<void()>& work);

  /// Queues it on this thread's current stream, or else on the one that it was captured on.
  void replay() const;
  void replay(const Stream& stream) const;
  /// Lets go of what it holds, once the replays that are queued have ended.
  void close() const;

 private:
  std::shared_ptr<detail::GraphState> graph_;
};

/// Calls `work` with `stream` current, and records what it queues in place of running it.
///
///     const auto graph = lanewise::capture(stream, [&] { axpy.into({y}, 2, x, y); });
inline Graph capture(const Stream& stream, const std::function<void()>& work) {
  return {stream, work};
}

}  // namespace lanewise
