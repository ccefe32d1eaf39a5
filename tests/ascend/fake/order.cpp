// The order in which work runs. Each piece that is ready has a thread, since it may wait for
// another.

#include <utility>

#include "acl.hpp"

namespace fake_acl {
namespace {

void serve();

/// Ends one wait of each node. One with no work is passed at once.
void count_down(std::vector<Point> nodes) {
  Acl& all = acl();
  while (!nodes.empty()) {
    const Point node = std::move(nodes.back());
    nodes.pop_back();
    if (--node->waits != 0) continue;
    if (node->work) {
      all.ready.push_back(node);
      continue;
    }
    node->done = true;
    for (Point& later : std::exchange(node->later, {})) nodes.push_back(std::move(later));
    all.progress.notify_all();
  }
  for (; all.idle_threads < all.ready.size(); ++all.idle_threads) std::thread(serve).detach();
  for (std::size_t i = 0; i < all.ready.size(); ++i) all.has_ready.notify_one();
}

void serve() {
  Acl& all = acl();
  Guard guard(all.mutex);
  for (;;) {
    all.has_ready.wait(guard, [&] { return !all.ready.empty(); });
    const Point node = std::move(all.ready.front());
    all.ready.pop_front();
    --all.idle_threads;
    guard.unlock();
    std::exchange(node->work, {})();
    guard.lock();
    ++all.idle_threads;
    node->waits = 1;
    count_down({node});
  }
}

}  // namespace

Point add_node(Work work, const std::vector<Point>& after, bool is_held) {
  auto node = std::make_shared<Node>(Node{std::move(work), 1});
  for (const Point& earlier : after) {
    if (is_reached(earlier)) continue;
    earlier->later.push_back(node);
    ++node->waits;
  }
  if (!is_held) release(node);
  return node;
}

void release(const Point& node) {
  count_down({node});
}

Code enqueue(Stream& stream, Work work, const Position* event) {
  Position& at = stream.at;
  if (event == nullptr) event = &at;
  if (at.capture == nullptr) {
    at.point = add_node(std::move(work), {at.point, event->point});
  } else {
    at.capture->steps.push_back({std::move(work), {at.step, event->step}});
    at.step = at.capture->steps.size() - 1;
  }
  return kOk;
}

bool is_reached(const Point& point) {
  return !point || point->done;
}

void await(Guard& guard, const Point& point) {
  acl().progress.wait(guard, [point] { return is_reached(point); });
}

}  // namespace fake_acl
