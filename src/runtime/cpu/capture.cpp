#include "runtime/cpu/capture.hpp"

#include <algorithm>

namespace lanewise::runtime::cpu {
namespace {

constinit CaptureId last_id = kNoCapture;

}  // namespace

Capture::Capture(const Queue& origin) : id_(++last_id) {
  admit(origin);
}

std::size_t Capture::lane_of(const Queue& stream) const {
  const auto found = std::find_if(members_.begin(), members_.end(),
                                  [&](const Member& member) { return member.stream == &stream; });
  return static_cast<std::size_t>(found - members_.begin());
}

void Capture::admit(const Queue& stream) {
  graph_->lanes.emplace_back();
  members_.push_back({&stream, Clock(members_.size() + 1)});
}

void Capture::add(const Queue& stream, Command::Action action, const Packet& packet) {
  const std::size_t lane = lane_of(stream);
  std::byte* place = graph_->blocks.emplace_back(Command::footprint(packet)).data();
  graph_->lanes[lane].push(Command::build(place, std::move(action), packet));
  ++members_[lane].clock[lane];
}

void Capture::keep(Resource& resource) {
  graph_->uses.emplace_back(&resource);
}

void Capture::record(const Queue& stream, Mark& mark) {
  const std::size_t lane = lane_of(stream);
  ++members_[lane].clock[lane];
  mark = {id_, lane_point(graph_->lanes[lane]), members_[lane].clock};
}

void Capture::wait(const Queue& stream, const Mark& mark) {
  if (!has(stream)) admit(stream);
  add(stream, mark.point, {});
  Clock& clock = members_[lane_of(stream)].clock;
  clock.resize(std::max(clock.size(), mark.clock.size()));
  for (std::size_t i = 0; i < mark.clock.size(); ++i) clock[i] = std::max(clock[i], mark.clock[i]);
}

bool Capture::joined() const {
  const Clock& seen = members_.front().clock;
  for (std::size_t lane = 1; lane < members_.size(); ++lane) {
    if (lane >= seen.size() || seen[lane] != members_[lane].clock[lane]) return false;
  }
  return true;
}

}  // namespace lanewise::runtime::cpu
