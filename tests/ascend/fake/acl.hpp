#pragma once

// A stand-in for libacl_rt.so. It shares no declaration with the product's table. Device memory is
// the host's, and work runs on threads as soon as its stream and its events allow.

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace fake_acl {

enum Code : int {
  kOk = 0,
  kUninitialised = 100001,
  kRepeatedInit = 100002,
  kBadParameter = 107000,
  kBadDevice = 107001,
  kNoContext = 107002,
  kOtherContext = 107003,
  kUnaligned = 107008,
  kBadHandle = 107017,
  kCaptureDependency = 107024,
  kUnjoined = 107025,
  kStreamCaptured = 107027,
  kEventCaptured = 107028,
  kNotCaptured = 107029,
  kModeForbids = 107030,
  kImplicitCapture = 107031,
  kCaptureConflict = 107032,
  kUnmatched = 107036,
  kWrongThread = 107038,
  kCompileFailed = 176003,
  kUnsupported = 207000,
  kOutOfMemory = 207001,
  kAicpuTimeout = 507017,
  kAicpuException = 507018,
  kVectorException = 507035,
  kDriverError = 507899,
};

enum Mode : int { kGlobal, kThreadLocal, kRelaxed };

/// It is run without the lock. Empty for a record or a wait.
using Work = std::function<void()>;

struct Node {
  Work work;
  int waits = 0;
  bool done = false;
  std::vector<std::shared_ptr<Node>> later{};
};
using Point = std::shared_ptr<Node>;

struct Context;
struct Stream;

/// A graph, from the start of its capture.
struct Model {
  struct Step {
    Work work;
    std::vector<std::size_t> after;
  };

  Stream* origin;
  Mode mode;
  std::thread::id thread = std::this_thread::get_id();
  /// The first stands for the start.
  std::vector<Step> steps{1};
  std::set<Stream*> members{};
  std::vector<Point> replays{};
  /// One for each function.
  std::map<void (*)(void*), void*> on_destroy{};
  std::string name{};

  /// As a heap may, these give a new graph the address of the last that was destroyed.
  static void* operator new(std::size_t bytes);
  static void operator delete(void* memory);
};

/// Where a stream or an event stands: in the work that runs, and in a capture that is going on.
struct Position {
  Point point;
  Model* capture = nullptr;
  std::size_t step = 0;
};

struct Stream {
  Context* context;
  Position at{};
  std::vector<Point> holds{};
};

struct Event {
  Context* context = nullptr;
  bool is_ex = false;
  bool allows_waits = false;
  bool recorded = false;
  Position at{};
};

struct Context {
  int index = 0;
  Stream default_stream{this};
  /// What every synchronisation gives once a task has failed.
  Code error = kOk;
};

using Guard = std::unique_lock<std::mutex>;

struct Acl {
  struct Failure {
    /// Of the count of calls, or 0 for all.
    long at;
    int code;
  };

  Acl();

  std::string chip;
  int cores;

  /// Guards all that follows, and all that a handle points to.
  std::mutex mutex;
  std::condition_variable progress;
  bool initialised = false;
  std::deque<Context> devices;
  std::set<Stream*> streams;
  std::set<Event*> events;
  std::set<Model*> captures;
  std::set<Model*> graphs;

  std::condition_variable has_ready;
  std::deque<Point> ready;
  std::size_t idle_threads = 0;

  std::map<std::string, long> calls;
  std::multimap<std::string, Failure> failures;
  bool refuses_every_query;
  bool has_blind_aicpu;
  /// See hooks.hpp.
  std::atomic<int> seconds_per_part = 0;
  std::atomic<int> milliseconds_per_poll = 0;
  /// The name of each call by `listener`, each before a space.
  std::string heard;
  std::thread::id listener;
};
Acl& acl();

// In acl.cpp.
/// Counts the call, and gives the code that a test has chosen for it, or 0.
int count_call(const char* name);
/// That, then the body under the lock: for a call that needs aclInit, for one that needs a current
/// context too, and for one on a stream of that context.
int call(const char* name, const std::function<Code(Guard&)>& body);
int call_in_context(const char* name, const std::function<Code(Guard&, Context&)>& body);
int call_on(const char* name, Stream* stream, const std::function<Code(Guard&, Stream&)>& body);
/// For work that has broken a rule.
void stop(Context& context, Code code, const std::string& rule);

// In order.cpp.
/// With `is_held` it waits for a `release` too.
Point add_node(Work work, const std::vector<Point>& after, bool is_held = false);
void release(const Point& node);
/// With `event`, the work also waits for that.
Code enqueue(Stream& stream, Work work, const Position* event = nullptr);
bool is_reached(const Point& point);
void await(Guard& guard, const Point& point);

// In captures.cpp.
bool this_thread_captures();
/// Whether some capture's mode forbids this thread a synchronous copy.
bool mode_forbids();

// In memory.cpp. They need no lock.
/// Device memory, and the device's view of registered host memory.
bool is_on_device(const void* start, std::size_t bytes);
std::shared_ptr<void> copy_to_device(const void* from, std::size_t bytes);

}  // namespace fake_acl
