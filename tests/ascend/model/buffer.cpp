#include "buffer.hpp"

#include <algorithm>

namespace ascend_model {
namespace {

constexpr std::array<const char*, 4> kPipes{"S", "V", "MTE2", "MTE3"};

std::size_t number_of(Pipe pipe) {
  return static_cast<std::size_t>(pipe);
}

}  // namespace

// The vendor's library keeps 8 KiB.
Buffer::Buffer(bool is_a5)
    : is_a5_(is_a5),
      bytes_(std::size_t{is_a5 ? 248U : 184U} * 1024, 0xfb),
      blocks_(bytes_.size() / 32) {}

void Buffer::issue(Pipe pipe) {
  pipe_ = number_of(pipe);
  is_drained_ = is_drained_ && pipe == Pipe::Scalar;
  // The scalar unit issues it, and so passes on what it has waited for.
  for (std::size_t other = 1; other < 4; ++other)
    known_[pipe_][other] = std::max(known_[pipe_][other], known_[0][other]);
  if (pipe == Pipe::Scalar || (pipe == Pipe::Vector && is_a5_))
    known_[pipe_][pipe_] = issued_[pipe_];
  ++issued_[pipe_];
}

unsigned char* Buffer::touch(std::int64_t place, std::int64_t bytes, bool writes) {
  require(place >= 0 && place + bytes <= std::ssize(bytes_), "the Unified Buffer overflows");
  const Clock& known = known_[pipe_];
  for (std::int64_t i = place / 32; i < (place + bytes + 31) / 32; ++i) {
    Block& block = blocks_[static_cast<std::size_t>(i)];
    for (std::size_t other = 0; other < 4; ++other) {
      const std::uint64_t last = std::max(block.written[other], writes ? block.read[other] : 0);
      if (last <= known[other] || (other == pipe_ && last == issued_[other])) continue;
      reject(std::string(kPipes[pipe_]) + (writes ? " writes" : " reads") +
             " the buffer before it has waited for " + kPipes[other]);
    }
    // A scalar read is over before anything else is issued.
    if (writes || pipe_ != 0) (writes ? block.written : block.read)[pipe_] = issued_[pipe_];
  }
  return bytes_.data() + place;
}

unsigned char* Buffer::blocks(std::int64_t place, std::int64_t bytes, bool writes) {
  require(place % 32 == 0, "a place in the buffer is not aligned to 32 bytes");
  return touch(place, bytes, writes);
}

std::optional<Buffer::Clock>& Buffer::flag(Pipe from, Pipe to, int id) {
  require(id >= 0 && id < 6, "an event's number is not from 0 to 5");
  return flags_[(number_of(from) * 4 + number_of(to)) * 6 + static_cast<std::size_t>(id)];
}

void Buffer::set_flag(Pipe from, Pipe to, int id) {
  require(!flag(from, to, id), "a flag is set twice");
  Clock told = known_[number_of(from)];
  told[number_of(from)] = issued_[number_of(from)];
  flag(from, to, id) = told;
}

void Buffer::wait_flag(Pipe from, Pipe to, int id) {
  std::optional<Clock>& told = flag(from, to, id);
  if (!told) reject("a flag that is not set is waited for");
  Clock& known = known_[number_of(to)];
  std::ranges::transform(known, *told, known.begin(), std::ranges::max);
  told.reset();
}

void Buffer::barrier(Pipe pipe) {
  is_drained_ = is_drained_ || pipe == Pipe::All;
  if (pipe == Pipe::All) return known_.fill(issued_);
  known_[number_of(pipe)][number_of(pipe)] = issued_[number_of(pipe)];
}

bool Buffer::has_flags() const {
  return std::ranges::any_of(flags_, [](const auto& each) { return each.has_value(); });
}

bool Buffer::stores_are_done() const {
  return known_[0][number_of(Pipe::Store)] == issued_[number_of(Pipe::Store)];
}

}  // namespace ascend_model
