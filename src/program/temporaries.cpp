#include "program/temporaries.hpp"

#include <map>

#include "backends/registry.hpp"
#include "base/arithmetic.hpp"

namespace lanewise::program {
namespace {

/// A kernel on this much is split among the workers, so little is lost if it runs alone.
constexpr std::int64_t kLargeBytes = std::int64_t{1} << 20;
constexpr std::uint32_t kUnplaced = ~0U;

std::vector<std::size_t> last_uses(const PreparedCalls& recording) {
  std::vector<std::size_t> last(recording.buffers.size());
  for (std::size_t i = 0; i < recording.kernels.size(); ++i) {
    for (const std::uint32_t buffer : recording.kernels[i].slots) last[buffer] = i;
  }
  return last;
}

/// Returns the temporaries that need memory of their own.
std::vector<std::uint32_t> share_places(PreparedCalls& recording) {
  const std::vector<std::size_t> last_use = last_uses(recording);
  std::vector<std::uint32_t> place(recording.buffers.size(), kUnplaced);
  std::vector<std::uint32_t> owners;
  // By size, and then by the last kernel that needs them.
  std::multimap<std::pair<std::int64_t, std::size_t>, std::uint32_t> places;

  for (std::size_t i = 0; i < recording.kernels.size(); ++i) {
    for (std::uint32_t& buffer : recording.kernels[i].slots) {
      if (recording.buffers[buffer].role != PreparedCalls::Buffer::Role::Temporary) continue;
      if (place[buffer] == kUnplaced) {
        const std::int64_t bytes = recording.buffers[buffer].extent.high;
        const auto oldest = places.lower_bound({bytes, 0});
        if (oldest != places.end() && oldest->first < std::pair(bytes, i)) {
          place[buffer] = places.extract(oldest).mapped();
        } else {
          place[buffer] = owners.emplace_back(buffer);
        }
        if (bytes >= kLargeBytes) places.emplace(std::pair(bytes, last_use[buffer]), place[buffer]);
      }
      buffer = place[buffer];
    }
  }
  return owners;
}

}  // namespace

void place_temporaries(PreparedCalls& recording) {
  const std::vector<std::uint32_t> owners = share_places(recording);
  const auto room_for = [&](std::uint32_t buffer) {
    return static_cast<std::size_t>(round_up(recording.buffers[buffer].extent.high, 64));
  };
  std::size_t total = 0;
  for (const std::uint32_t buffer : owners) total += room_for(buffer);
  const std::shared_ptr<char> memory =
      backends::make_buffer(recording.place.value_or(Place{}), total);
  recording.owners.push_back(memory);
  char* next = memory.get();
  for (const std::uint32_t buffer : owners) {
    recording.buffers[buffer].address = std::exchange(next, next + room_for(buffer));
  }
}

}  // namespace lanewise::program
