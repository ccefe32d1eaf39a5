#include <algorithm>
#include <bit>
#include <thread>

#include "runtime/cuda/device.hpp"

namespace lanewise::runtime::cuda {

Status Device::await(Timeout timeout, Work ask) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    const Status status = ask();
    const Timeout waited = std::chrono::steady_clock::now() - start;
    if (status != Status::NotReady || waited >= timeout) return status;
    // A sleep adds at most a sixteenth to the wait, or the least that the system allows.
    if (waited > 1ms) std::this_thread::sleep_for(std::min<Timeout>(waited / 16, 1ms));
  }
}

Status Device::create_stream(std::size_t /*packet_bytes*/, StreamHandle& stream) noexcept {
  return relaxed([&] {
    const Status status = api_.StreamCreate(&stream, kNonBlocking);
    const std::lock_guard lock(mutex_);
    if (status == Status::Ok) streams_.insert(stream);
    return status;
  });
}

Status Device::destroy_stream(StreamHandle stream) noexcept {
  CaptureId capture = kNoCapture;
  if (const Status status = capture_of(stream, capture); status != Status::Ok) return status;
  if (capture != kNoCapture) return Status::RefusedUnderCapture;
  return relaxed([&] {
    mark(stream, nullptr);  // So that `synchronize` still waits for its work.
    const std::lock_guard lock(mutex_);
    const Status status = api_.StreamDestroy(stream);
    if (status == Status::Ok) streams_.erase(stream);
    return status;
  });
}

Status Device::synchronize_stream(StreamHandle stream, Timeout timeout) noexcept {
  return outside_capture([&] {
    CaptureId capture = kNoCapture;
    if (const Status status = capture_of(stream, capture); status != Status::Ok) return status;
    if (capture != kNoCapture) return Status::RefusedUnderCapture;
    if (timeout == kForever) return api_.StreamSynchronize(stream);
    return await(timeout, [&] { return api_.StreamQuery(stream); });
  });
}

Status Device::synchronize(Timeout timeout) noexcept {
  const auto ask = [&] {
    const Status marks = pass_marks();
    const std::lock_guard lock(mutex_);
    for (StreamHandle stream : streams_) {
      CaptureId capture = kNoCapture;
      Status status = capture_of(stream, capture);
      if (status == Status::Ok && capture == kNoCapture) status = api_.StreamQuery(stream);
      if (status != Status::Ok) return status;
    }
    return marks;
  };
  return outside_capture([&] { return await(timeout, ask); });
}

Status Device::call(StreamHandle stream, HostFunction* function, void* argument) noexcept {
  if (stream == nullptr || function == nullptr) return Status::InvalidHandle;
  return in_context([&] { return api_.LaunchHostFunc(stream, function, argument); });
}

// An event marks the point, since a host function would hold the stream up while it ran.
Status Device::retain(StreamHandle stream, Resource& resource) noexcept {
  return relaxed([&] {
    CaptureId capture = kNoCapture;
    if (const Status status = capture_of(stream, capture); status != Status::Ok) return status;
    return capture != kNoCapture ? retain_in_capture(stream, capture, resource)
                                 : mark(stream, &resource);
  });
}

Status Device::mark(StreamHandle stream, Resource* resource) {
  RawEvent event = nullptr;
  std::unique_lock lock(mutex_);
  if (!spare_events_.empty()) {
    event = spare_events_.back();
    spare_events_.pop_back();
  }
  lock.unlock();  // A full stream makes the record wait.
  Status status = event != nullptr ? Status::Ok : api_.EventCreate(&event, kNoTiming);
  if (status != Status::Ok) return status;
  status = api_.EventRecord(event, stream);
  lock.lock();
  status == Status::Ok ? marks_.push_back({stream, event, resource})
                       : spare_events_.push_back(event);
  has_marks_ = !marks_.empty();
  return status;
}

Status Device::pass_marks() {
  const std::lock_guard lock(mutex_);
  spare_events_.reserve(std::bit_ceil(spare_events_.size() + marks_.size()));
  // A stream's later marks need no asking once one is not reached.
  std::array<StreamHandle, 16> busy{};
  std::size_t known = 0;
  std::erase_if(marks_, [&](const Mark& each) {
    if (std::find(busy.begin(), busy.begin() + known, each.stream) != busy.begin() + known)
      return false;
    // After any other error the context runs nothing more.
    if (api_.EventQuery.function(each.event) == kNotReady) {
      if (known < busy.size()) busy[known++] = each.stream;
      return false;
    }
    if (each.resource != nullptr) each.resource->release();
    spare_events_.push_back(each.event);
    return true;
  });
  has_marks_ = !marks_.empty();
  return marks_.empty() ? Status::Ok : Status::NotReady;
}

void Device::poll() noexcept {
  if (has_marks_.load(std::memory_order_relaxed)) outside_capture([&] { return pass_marks(); });
}

}  // namespace lanewise::runtime::cuda
