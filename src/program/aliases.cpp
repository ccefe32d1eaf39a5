#include "program/aliases.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "lanewise/limits.hpp"
#include "plan/overlap.hpp"

namespace lanewise::program {

using Role = PreparedCalls::Array::Role;

void refuse_aliasing(const std::string& first, const std::string& second, bool did) {
  if (did) {
    refuse(ErrorKind::Value, "{} does not alias {} as it did when the program was prepared", first,
           second);
  }
  refuse(ErrorKind::Value, "{} aliases {}, and did not when the program was prepared; pass a copy",
         first, second);
}

template <class Matters, class Found>
void Aliases::sweep(std::span<char* const> addresses, Matters matters, Found found) {
  for_each_neighbour(buffers_, addresses, spans_, [&](std::uint32_t one, std::uint32_t other) {
    const auto [a, b] = std::minmax(one, other);
    if (!matters(a, b)) return;
    const std::int64_t apart = plan::distance(addresses[a], addresses[b]);
    if (plan::overlap(buffers_[a].layout, buffers_[b].layout, apart) != plan::Overlap::No)
      found(a, b);
  });
}

Aliases::Aliases(const PreparedCalls& recording)
    : buffers_(recording.arrays), neighbours_(buffers_.size()) {
  std::vector<char*> addresses;
  for (const PreparedCalls::Array& buffer : buffers_) {
    if (buffer.is_given() && buffer.extent.low != buffer.extent.high) {
      spans_.push_back({static_cast<std::uint32_t>(addresses.size())});
    }
    addresses.push_back(buffer.address);
  }
  const auto constant = [&](std::uint32_t buffer) {
    return buffers_[buffer].role == Role::Fixed && !buffers_[buffer].written;
  };
  std::size_t pairs = 0;
  sweep(
      addresses, [&](std::uint32_t a, std::uint32_t b) { return !constant(a) || !constant(b); },
      [&](std::uint32_t a, std::uint32_t b) {
        if (++pairs > kMaxAliasedPairs) {
          refuse(ErrorKind::Value, "its arrays are past the limit of {} pairs that overlap",
                 kMaxAliasedPairs);
        }
        neighbours_[a].push_back(b);
        neighbours_[b].push_back(a);
      });
  for (std::vector<std::uint32_t>& others : neighbours_) std::sort(others.begin(), others.end());
}

void Aliases::check(std::span<char* const> addresses) {
  for (std::uint32_t a = 0; a < neighbours_.size(); ++a) {
    for (const std::uint32_t b : neighbours_[a]) {
      const std::int64_t prepared = plan::distance(buffers_[a].address, buffers_[b].address);
      if (plan::distance(addresses[a], addresses[b]) == prepared) continue;
      refuse_aliasing(buffers_[a].name, buffers_[b].name, true);
    }
  }
  const auto is_new = [&](std::uint32_t a, std::uint32_t b) {
    return (buffers_[a].role == Role::Argument || buffers_[b].role == Role::Argument) &&
           !std::binary_search(neighbours_[a].begin(), neighbours_[a].end(), b);
  };
  sweep(addresses, is_new, [&](std::uint32_t a, std::uint32_t b) {
    refuse_aliasing(buffers_[a].name, buffers_[b].name, false);
  });
}

}  // namespace lanewise::program
