#include "binder/preflight.hpp"

#include <algorithm>
#include <limits>

namespace lanewise::binder {
namespace {

template <class Handle>
Status check_handles(std::span<const Handle> handles, Status null, Status equal) {
  for (auto handle = handles.begin(); handle != handles.end(); ++handle) {
    if (*handle == nullptr) return null;
    if (std::find(handles.begin(), handle, *handle) != handle) return equal;
  }
  return Status::Ok;
}

Status check_packet(const Packet& packet, const Lease& lease) {
  const std::size_t size = packet.bytes.size();
  const auto start = reinterpret_cast<std::uintptr_t>(packet.bytes.data());
  // Ascend takes the size as 32 bits.
  if (start == 0 || size == 0 || size != lease.packet_bytes || start + size < start ||
      size > std::numeric_limits<std::uint32_t>::max()) {
    return Status::BadPacket;
  }
  const auto in_bounds = [&](Placeholder placeholder) {
    constexpr std::size_t kAddress = sizeof(std::uint64_t);
    return placeholder.address_offset % kAddress == 0 &&
           placeholder.address_offset + kAddress <= size && placeholder.data_offset < size;
  };
  const auto& given = packet.placeholders;
  const bool right = std::equal(given.begin(), given.end(), lease.placeholders.begin(),
                                lease.placeholders.end()) &&
                     std::all_of(given.begin(), given.end(), in_bounds);
  return right ? Status::Ok : Status::BadPlaceholder;
}

bool is_valid(Region region) {
  return region.address != 0 && region.address + region.bytes > region.address;
}

bool contains(Region outer, Region inner) {
  return is_valid(inner) && inner.address >= outer.address &&
         inner.address + inner.bytes <= outer.address + outer.bytes;
}

}  // namespace

Status check_events(std::span<const EventHandle> events) noexcept {
  return check_handles(events, Status::NullEvent, Status::EqualEvents);
}

Status preflight(const Request& request, const Lease& lease) noexcept {
  const std::array streams{request.caller, lease.control, lease.compute};
  auto [prepare_tail, start, control_done, compute_done, serial_tail] = lease.events;
  const bool bound =
      lease.driver != nullptr && lease.scheduler != nullptr && lease.workers != nullptr;
  const bool regions_fit =
      is_valid(lease.clear) && (lease.kind == Kind::Ordered || contains(lease.clear, lease.cancel));
  for (const Status status : {
           check_handles<StreamHandle>(streams, Status::NullStream, Status::EqualStreams),
           check_events(std::array{prepare_tail, start, control_done, compute_done, serial_tail}),
           bound ? Status::Ok : Status::NullFunction,
           check_packet(request.packet, lease),
           regions_fit ? Status::Ok : Status::BadRegion,
       }) {
    if (status != Status::Ok) return status;
  }
  return Status::Ok;
}

}  // namespace lanewise::binder
