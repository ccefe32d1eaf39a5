#pragma once

// A stand-in for libcuda.so.1, written against the vendor's header. Device memory is the host's.
// Nothing runs until someone asks whether it has, and then in a random order that the streams and
// events allow.

#include <cuda.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace fake {

struct Work {
  std::function<void()> run;
  /// A host function, or a kernel that sleeps. It has a thread of its own, and may block.
  bool blocks = false;
};

struct Node {
  Work work;
  int waits = 0;
  bool done = false;
  std::vector<std::shared_ptr<Node>> later;
};
using Point = std::shared_ptr<Node>;

struct Graph {
  struct Step {
    Work work;
    std::set<std::size_t> after;
  };
  std::vector<Step> steps;
  std::vector<std::shared_ptr<void>> user_objects;
};

struct Capture {
  cuuint64_t id;
  CUstream origin;
  CUstreamCaptureMode mode;
  std::thread::id thread;
  Graph graph{};
  std::set<CUstream> members{};
  bool invalidated = false;
  bool ended = false;
};

/// Where a stream or an event stands: in the work that runs, or in a capture.
struct Position {
  Point point;
  std::shared_ptr<Capture> capture;
  std::set<std::size_t> steps;
};

}  // namespace fake

struct CUstream_st {
  CUcontext context = nullptr;
  bool is_blocking = false;
  fake::Position at{};
};
struct CUctx_st {
  int index = 0;
  int architecture = 0;
  CUstream_st legacy{this, true};
};

namespace fake {

using Guard = std::unique_lock<std::mutex>;

struct Driver {
  std::mutex mutex;
  std::condition_variable progress;
  bool initialised = false;
  std::vector<std::unique_ptr<CUctx_st>> devices;
  std::set<const void*> handles;
  std::set<std::shared_ptr<Capture>> captures;
  std::vector<Point> ready;
  std::size_t unfinished = 0;
  std::mt19937 random{1};
  /// How much a query runs. It grows while nothing new is enqueued.
  std::size_t eagerness = 0;

  // What a test sets and reads.
  std::map<std::string, long> calls;
  /// The name of each call since `fake_listen`, each before a space.
  std::optional<std::string> heard;
  std::string failing;
  long fails_at = 0;
  CUresult failure = CUDA_SUCCESS;
  long skipped_wait = -1;
};
Driver& driver();

/// For a call that cannot fail.
void note(const char* name);
/// Every other call begins so. It holds the lock, counts the call, and fails it if a test says so.
CUresult call(const char* name, const std::function<CUresult(Guard&)>& body);
/// The same, for a call that needs a current context, and for one on a stream of that context.
CUresult call_in_context(const char* name, const std::function<CUresult(Guard&, CUcontext)>& body);
CUresult call_on(const char* name, CUstream stream,
                 const std::function<CUresult(Guard&, CUstream)>& body);

/// A stream, without the checks of `call_on`. Null if there is none.
CUstream find_stream(CUstream stream);
/// For what is "potentially unsafe": spoils the captures that forbid it to this thread.
CUresult check_unsafe();
/// Spoils the capture, and returns the result.
CUresult invalidate(Capture& capture, CUresult result);
CUresult enqueue(CUstream stream, Work work);
Point add_node(Work work, const std::vector<Point>& after);
void run_until(Guard& guard, const std::function<bool()>& reached);
/// Runs a little, and says whether the point is reached.
CUresult query(const Point& point);

[[noreturn]] void fail(const std::string& what);

}  // namespace fake
