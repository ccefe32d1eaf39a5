#include "binder/callable.hpp"

#include <cstring>
#include <limits>

#include "base/error.hpp"
#include "binder/signals.hpp"
#include "runtime/error_word.hpp"

namespace lanewise::binder {
namespace {

template <class T>
Region region_of(const T& object) {
  return {reinterpret_cast<std::uintptr_t>(&object), sizeof object};
}

/// The lists of an image that the host fills in.
struct Graph {
  std::vector<protocol::Task> tasks;
  std::vector<std::uint32_t> successors;
  std::vector<protocol::Counters> pristine;
  std::size_t parts = 0;
};

Graph graph_of(const Blueprint& blueprint) {
  Graph graph;
  std::vector<std::vector<std::uint32_t>> successors(blueprint.tasks.size());
  for (std::uint32_t index = 0; index < blueprint.tasks.size(); ++index) {
    const Blueprint::Task& task = blueprint.tasks[index];
    ensure(task.parts != 0, "a task has no parts");
    for (const std::uint32_t earlier : task.after) {
      ensure(earlier < index, "a task waits for a later one");
      successors[earlier].push_back(index);
    }
    graph.pristine.push_back({static_cast<std::uint32_t>(task.after.size()), task.parts});
    graph.parts += task.parts;
  }
  for (const std::vector<std::uint32_t>& later : successors) {
    graph.tasks.push_back({blueprint.tasks[graph.tasks.size()].parts,
                           static_cast<std::uint32_t>(graph.successors.size()),
                           static_cast<std::uint32_t>(later.size())});
    graph.successors.insert(graph.successors.end(), later.begin(), later.end());
  }
  if (std::max(graph.parts, graph.successors.size()) > std::numeric_limits<std::int32_t>::max()) {
    runtime::check(Status::CapacityExceeded, "preparing more than 2^31 tasks or dependencies");
  }
  return graph;
}

/// Lays lists out in one block, each on cache lines of its own.
class Block {
 public:
  template <class T>
  std::size_t add(std::size_t count, const T* items = nullptr) {
    const std::size_t offset = bytes.size();
    bytes.resize(offset + (count * sizeof(T) + 63) / 64 * 64);
    if (items != nullptr) std::memcpy(&bytes[offset], items, count * sizeof(T));
    return offset;
  }

  std::vector<std::byte> bytes;
};

}  // namespace

Callable::Callable(runtime::Device& device, std::shared_ptr<protocol::Slot> slot,
                   const protocol::Header& header, const Entries& entries,
                   const Blueprint& blueprint)
    : device_(device),
      slot_(std::move(slot)),
      header_(header),
      entries_(entries),
      body_(blueprint.body),
      clear_(blueprint.clear),
      cancel_(blueprint.cancel) {
  const Graph graph = graph_of(blueprint);
  const std::size_t count = graph.tasks.size();
  Block block;
  block.add<protocol::Image>(1);
  const std::size_t tasks = block.add(count, graph.tasks.data());
  const std::size_t successors = block.add(graph.successors.size(), graph.successors.data());
  const std::size_t pristine = block.add(count, graph.pristine.data());
  const std::size_t counters = block.add<protocol::Counters>(count);
  const std::size_t ready = block.add<protocol::Item>(graph.parts);
  const std::size_t ended = block.add<std::uint32_t>(count);
  const std::size_t arguments = block.add<std::byte>(blueprint.argument_bytes);

  const std::size_t state = block.add(blueprint.state.size(), blueprint.state.data());
  image_ = runtime::allocate(device, block.bytes.size(), runtime::MemoryKind::Device);
  auto* base = static_cast<std::byte*>(image_.get());
  state_ = base + state;
  if (blueprint.cleared_bytes != 0)
    clear_ = {reinterpret_cast<std::uintptr_t>(state_), blueprint.cleared_bytes};
  if (clear_.bytes == 0) {
    clear_ = region_of(slot_->cleared);
    cancel_ = region_of(slot_->cleared.cancel);
  }
  const protocol::Image image{
      .task_count = static_cast<std::uint32_t>(count),
      .argument_bytes = static_cast<std::uint32_t>(blueprint.argument_bytes),
      .workers = blueprint.workers,
      .tasks = reinterpret_cast<protocol::Task*>(base + tasks),
      .successors = reinterpret_cast<std::uint32_t*>(base + successors),
      .pristine = reinterpret_cast<protocol::Counters*>(base + pristine),
      .counters = reinterpret_cast<protocol::Counters*>(base + counters),
      .ready = reinterpret_cast<protocol::Item*>(base + ready),
      .ended = reinterpret_cast<std::uint32_t*>(base + ended),
      .arguments = base + arguments,
  };
  std::memcpy(block.bytes.data(), &image, sizeof image);
  staging_.resize(block.bytes.size() / sizeof(Line));
  std::memcpy(staging_.data(), block.bytes.data(), block.bytes.size());
}

Callable::~Callable() {
  if (installed_) protocol::store(slot_->generation, std::uint64_t{0});
}

Status Callable::upload(StreamHandle stream) {
  return device_.copy(stream, image_.get(), staging_.data(), std::span(staging_).size_bytes());
}

void Callable::install(const Blueprint& blueprint) {
  staging_ = std::vector<Line>();
  slot_->image = static_cast<const protocol::Image*>(image_.get());
  slot_->body = body_.get();
  slot_->state = state_;
  protocol::store(slot_->first_error, 0U);
  protocol::store(slot_->generation, header_.generation);
  installed_ = true;
  if (blueprint.install) blueprint.install(*slot_);
}

std::vector<std::byte> Callable::make_packet() const {
  std::vector<std::byte> packet(header_.bytes);
  std::memcpy(packet.data(), &header_, sizeof header_);
  return packet;
}

Status Callable::take_error() const noexcept {
  return runtime::take_error(slot_->first_error);
}

}  // namespace lanewise::binder
