// The order in which work runs.

#include <utility>

#include "driver.hpp"

namespace fake {
namespace {

void finish(const Point& node) {
  node->done = true;
  node->work = {};
  for (const Point& later : std::exchange(node->later, {})) {
    if (--later->waits == 0) driver().ready.push_back(later);
  }
  --driver().unfinished;
  driver().progress.notify_all();
}

/// Half of the time it takes what became ready last, which overtakes the most.
void run_one() {
  std::vector<Point>& ready = driver().ready;
  const std::size_t place =
      driver().random() % 2 == 0 ? ready.size() - 1 : driver().random() % ready.size();
  const Point node = ready[place];
  ready.erase(ready.begin() + static_cast<std::ptrdiff_t>(place));
  if (!node->work.blocks) {
    if (node->work.run) node->work.run();
    return finish(node);
  }
  std::thread([node] {
    node->work.run();
    const Guard guard(driver().mutex);
    finish(node);
  }).detach();
}

}  // namespace

Point add_node(Work work, const std::vector<Point>& after) {
  auto node = std::make_shared<Node>();
  node->work = std::move(work);
  for (const Point& earlier : after) {
    if (!earlier || earlier->done) continue;
    earlier->later.push_back(node);
    ++node->waits;
  }
  if (node->waits == 0) driver().ready.push_back(node);
  ++driver().unfinished;
  driver().eagerness = 0;
  return node;
}

CUresult enqueue(CUstream stream, Work work) {
  Position& at = stream->at;
  if (!at.capture) {
    at.point = add_node(std::move(work), {at.point});
    return CUDA_SUCCESS;
  }
  if (at.capture->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  std::vector<Graph::Step>& steps = at.capture->graph.steps;
  steps.push_back({std::move(work), at.steps});
  at.steps = {steps.size() - 1};
  return CUDA_SUCCESS;
}

void run_until(Guard& guard, const std::function<bool()>& reached) {
  while (!reached()) driver().ready.empty() ? driver().progress.wait(guard) : run_one();
}

CUresult query(const Point& point) {
  const auto reached = [&] { return !point || point->done; };
  // A few questions in a row, as for each stream in turn, do not yet mean that someone is waiting.
  const std::size_t steps = std::size_t{1} << std::min<std::size_t>(driver().eagerness++ / 4, 20);
  for (std::size_t i = 1; i < steps && !reached() && !driver().ready.empty(); ++i) run_one();
  return reached() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

}  // namespace fake
