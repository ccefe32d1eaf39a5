#pragma once

#include <thread>

#include "runtime/cpu/queue.hpp"

namespace lanewise::runtime::cpu {

/// A graph while it is being recorded. Each stream that takes part has a lane, and the one that
/// began it has the first. Lock::Streams guards it.
class Capture {
 public:
  /// For each lane, how many of its operations are known to come first.
  using Clock = std::vector<std::uint64_t>;

  /// What an event holds after a record in a capture.
  struct Mark {
    CaptureId capture = kNoCapture;
    Point point;
    Clock clock;
  };

  explicit Capture(const Queue& origin);

  CaptureId id() const { return id_; }
  bool began_on_this_thread() const { return thread_ == std::this_thread::get_id(); }
  bool began_on(const Queue& stream) const { return members_.front().stream == &stream; }
  bool has(const Queue& stream) const { return lane_of(stream) != members_.size(); }

  void add(const Queue& stream, Command::Action action, const Packet& packet);
  void keep(Resource& resource);
  void record(const Queue& stream, Mark& mark);
  /// A stream that is not yet part of the capture joins it.
  void wait(const Queue& stream, const Mark& mark);

  /// Whether the first lane comes after all that the others did, their records too.
  bool joined() const;
  std::shared_ptr<Recorded> take_graph() { return std::move(graph_); }

  bool invalidated = false;

 private:
  struct Member {
    const Queue* stream;
    Clock clock;
  };

  std::size_t lane_of(const Queue& stream) const;
  void admit(const Queue& stream);

  CaptureId id_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::shared_ptr<Recorded> graph_ = std::make_shared<Recorded>();
  std::vector<Member> members_;
};

}  // namespace lanewise::runtime::cpu
