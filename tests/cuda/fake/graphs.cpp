// Captures and graphs.

#include <algorithm>
#include <utility>

#include "driver.hpp"

struct CUgraphExec_st {
  std::shared_ptr<const fake::Graph> graph;
  fake::Point last_replay{};
};
struct CUuserObject_st {
  std::shared_ptr<void> reference;
};

namespace fake {
namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

Graph& graph_of(CUgraph graph) {
  return *reinterpret_cast<Graph*>(graph);
}

/// Whether the origin's position follows every step.
bool is_joined(const Capture& capture) {
  const std::vector<Graph::Step>& steps = capture.graph.steps;
  std::set<std::size_t> followed = capture.origin->at.steps;
  for (std::size_t step = steps.size(); step-- > 0;) {
    if (!followed.contains(step)) return false;
    followed.insert(steps[step].after.begin(), steps[step].after.end());
  }
  return true;
}

}  // namespace

CUresult invalidate(Capture& capture, CUresult result) {
  capture.invalidated = true;
  return result;
}

CUresult check_unsafe() {
  CUresult result = CUDA_SUCCESS;
  for (const auto& capture : driver().captures) {
    const bool forbids = capture->thread == std::this_thread::get_id()
                             ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
      result = invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
  return result;
}

}  // namespace fake

using fake::driver;
using fake::Guard;

extern "C" {

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  fake::note(__func__);
  std::swap(*mode, fake::thread_mode);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    static cuuint64_t next_id = 0;
    if (stream == &stream->context->legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->at.capture) return CUDA_ERROR_ILLEGAL_STATE;
    stream->at.capture = std::make_shared<fake::Capture>(
        fake::Capture{next_id++, stream, mode, std::this_thread::get_id(), {}, {stream}});
    driver().captures.insert(stream->at.capture);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    *phGraph = nullptr;
    const std::shared_ptr<fake::Capture> capture = stream->at.capture;
    if (!capture) return CUDA_ERROR_ILLEGAL_STATE;
    if (capture->origin != stream) return invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    if (capture->thread != std::this_thread::get_id() &&
        capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED)
      return invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    const bool joined = fake::is_joined(*capture);
    for (CUstream member : capture->members) member->at = {member->at.point, nullptr, {}};
    capture->ended = true;
    driver().captures.erase(capture);
    fake::Graph graph = std::exchange(capture->graph, {});
    if (capture->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (!joined) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    *phGraph = reinterpret_cast<CUgraph>(new fake::Graph(std::move(graph)));
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus* captureStatus_out,
                                cuuint64_t* id_out, CUgraph* graph_out,
                                const CUgraphNode** /*dependencies_out*/,
                                const CUgraphEdgeData** /*edgeData_out*/,
                                size_t* /*numDependencies_out*/) {
  return fake::call(__func__, [&](Guard&) {
    CUstream stream = fake::find_stream(hStream);
    if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    const auto blocks = [](const auto& capture) { return capture->origin->is_blocking; };
    if (stream == &stream->context->legacy && std::ranges::any_of(driver().captures, blocks))
      return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    fake::Capture* capture = stream->at.capture.get();
    *captureStatus_out = CU_STREAM_CAPTURE_STATUS_NONE;
    if (capture == nullptr) return CUDA_SUCCESS;
    *captureStatus_out = capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                              : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (id_out != nullptr && !capture->invalidated) *id_out = capture->id;
    if (graph_out != nullptr && !capture->invalidated)
      *graph_out = reinterpret_cast<CUgraph>(&capture->graph);
    return CUDA_SUCCESS;
  });
}

CUresult cuUserObjectCreate(CUuserObject* object_out, void* ptr, CUhostFn destroy,
                            unsigned initialRefcount, unsigned flags) {
  return fake::call(__func__, [&](Guard&) {
    if (initialRefcount != 1 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
      return CUDA_ERROR_INVALID_VALUE;
    *object_out = new CUuserObject_st{{ptr, destroy}};
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  return fake::call(__func__, [&](Guard&) {
    if (count != 1 || flags != CU_GRAPH_USER_OBJECT_MOVE) return CUDA_ERROR_INVALID_VALUE;
    fake::graph_of(graph).user_objects.push_back(object->reference);
    delete object;
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph,
                                     unsigned long long /*flags*/) {
  return fake::call_in_context(__func__, [&](Guard&, CUcontext) {
    *phGraphExec = new CUgraphExec_st{std::make_shared<fake::Graph>(fake::graph_of(hGraph))};
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return fake::call_on(__func__, hStream, [&](Guard&, CUstream stream) {
    if (stream->at.capture)
      return invalidate(*stream->at.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    std::vector nodes{fake::add_node({}, {stream->at.point, hGraphExec->last_replay})};
    for (const fake::Graph::Step& step : hGraphExec->graph->steps) {
      std::vector after{nodes.front()};
      for (const std::size_t earlier : step.after) after.push_back(nodes[earlier + 1]);
      nodes.push_back(fake::add_node(step.work, after));
    }
    // The last node keeps the user objects.
    stream->at.point = fake::add_node({[graph = hGraphExec->graph] {}}, nodes);
    hGraphExec->last_replay = stream->at.point;
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  return fake::call(__func__, [&](Guard&) {
    delete &fake::graph_of(hGraph);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  return fake::call(__func__, [&](Guard&) {
    delete hGraphExec;
    return CUDA_SUCCESS;
  });
}
}
