#include "runtime/cpu/queue.hpp"

#include <algorithm>
#include <cstring>

#include "base/fork.hpp"

namespace lanewise::runtime::cpu {
namespace {

constexpr std::size_t aligned(std::size_t bytes) {
  constexpr std::size_t kStep = alignof(std::max_align_t);
  return (bytes + kStep - 1) / kStep * kStep;
}

}  // namespace

bool Point::reached() const {
  return queue == nullptr || queue->completed() >= position;
}

std::size_t Command::footprint(const Packet& packet) {
  return aligned(sizeof(Command)) + aligned(packet.bytes.size());
}

Command* Command::build(std::byte* place, Action action, const Packet& packet) {
  if (!packet.bytes.empty()) {
    std::byte* copy = place + aligned(sizeof(Command));
    std::copy(packet.bytes.begin(), packet.bytes.end(), copy);
    for (const Placeholder& placeholder : packet.placeholders) {
      const std::byte* data = copy + placeholder.data_offset;
      std::memcpy(copy + placeholder.address_offset, &data, sizeof data);
    }
    std::get<Call>(action).argument = copy;
  }
  return new (place) Command{std::move(action)};
}

// The ring is left unwritten, so a page of it takes memory only once the queue has been that long.
Queue::Queue(std::size_t ring_bytes)
    : ring_(static_cast<std::byte*>(operator new(ring_bytes))), ring_bytes_(ring_bytes) {}

std::size_t Queue::offset_of(const Command* command) const {
  return reinterpret_cast<std::uintptr_t>(command) - reinterpret_cast<std::uintptr_t>(ring_.get());
}

std::byte* Queue::find_room(const Packet& packet) {
  const std::size_t bytes = Command::footprint(packet);
  std::size_t start = 0;
  const Command* in_ring = front_;
  while (in_ring != nullptr && offset_of(in_ring) >= ring_bytes_) in_ring = in_ring->next;
  if (in_ring != nullptr) {
    const std::size_t oldest = offset_of(in_ring);
    const bool wrapped = ring_end_ <= oldest;
    if (wrapped || ring_end_ + bytes <= ring_bytes_) start = ring_end_;
    if (start <= oldest && start + bytes > oldest) return nullptr;
  }
  ring_end_ = start + bytes;
  return ring_.get() + start;
}

void Queue::push(Command* command) {
  if (front_ == nullptr) {
    first_ = front_ = command;
    fork_depth_ = fork_depth();
  } else {
    back_->next = command;
  }
  back_ = command;
  ++pushed_;
}

void Queue::pop() {
  Command* done = std::exchange(front_, front_->next);
  if (ring_ != nullptr) {
    const bool overflowed = offset_of(done) >= ring_bytes_;
    std::destroy_at(done);
    if (overflowed) operator delete(done);
  }
  completed_.store(completed() + 1, std::memory_order_release);
}

void Queue::rewind() {
  front_ = first_;
  completed_.store(0, std::memory_order_relaxed);
}

bool Queue::lost_in_fork() const {
  return front_ != nullptr && fork_depth_ != fork_depth();
}

}  // namespace lanewise::runtime::cpu
