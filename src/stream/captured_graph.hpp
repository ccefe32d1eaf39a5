#pragma once

#include <thread>

#include "stream/stream.hpp"

namespace lanewise::stream {

/// A capture, and then the graph that it gave. Make it with runtime::make_retiring.
class CapturedGraph {
 public:
  explicit CapturedGraph(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}

  void begin();
  /// Both leave the stream usable. `end` refuses a capture that could not be replayed as it ran.
  void end();
  void abandon() noexcept;

  Stream& stream() const { return *stream_; }
  /// With no stream, on the one that it was captured on.
  void replay(Stream* stream);
  /// Lets go of what it holds, once the replays that are queued have ended.
  void close();

 private:
  struct Captured {
    runtime::Graph graph;
    /// Each once. The run orders are sorted by their addresses, which is how they are locked.
    std::vector<std::shared_ptr<Fallible>> fallible;
    std::vector<std::shared_ptr<RunOrder>> run_orders;
    std::vector<std::function<void()>> checks;
  };
  enum class State : std::uint8_t { New, Capturing, Failed, Captured, Closed };

  /// Ends the driver's capture, and fills `captured` if that gives a graph.
  Status finish(Captured& captured);
  std::shared_ptr<const Captured> captured();

  std::shared_ptr<Stream> stream_;
  /// Touched only by the thread that captures.
  std::shared_ptr<CaptureNotes> notes_;

  LongMutex mutex_;
  State state_ = State::New;
  std::thread::id thread_;
  std::uint32_t forks_ = 0;
  std::shared_ptr<const Captured> captured_;
};

}  // namespace lanewise::stream
