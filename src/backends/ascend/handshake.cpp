#include "backends/ascend/handshake.hpp"

#include <cstring>

#include "backends/ascend/workers.hpp"
#include "base/error.hpp"
#include "base/place.hpp"
#include "binder/ascend/entries.hpp"

namespace lanewise::backends::ascend {
namespace {

constexpr std::chrono::seconds kTrialDeadline{5};

/// The last of three tasks returns the launch's argument as its Status.
constexpr std::string_view kTrialTasks = R"(
INLINE u32 perform(u64 state, u64 task, u64 part, u64 given) {
  return task == 2 ? peek<u32>(given) : 0;
}
)";

/// Some releases of CANN run a custom AICPU library where it never sees the cores' writes. So the
/// trial's Status must go from the host through the AICPU and several exchanges with every core,
/// and back to the host.
void try_handshake(runtime::ascend::Device& device) {
  using namespace binder;
  constexpr std::string_view kAction = "a trial run on the AICPU";
  constexpr Status kSent = Status::TaskFailed;
  const auto cores = static_cast<std::uint32_t>(device.vector_cores());
  const Blueprint blueprint = binder::ascend::complete(
      {{{cores}, {cores, {0}}, {1, {1}}}, sizeof(std::uint32_t), cores}, device,
      find_workers(device, "trial", [] { return std::string(kTrialTasks); }), Kind::Handshake);
  binder::Context context(device, {.capacity = {.programs = 1}, .deadline = kTrialDeadline});
  const std::shared_ptr<Callable> callable = context.prepare(blueprint);
  std::vector<std::byte> packet = callable->make_packet();
  const auto argument = static_cast<std::uint32_t>(kSent);
  std::memcpy(&packet[kArgumentsOffset], &argument, sizeof argument);
  const runtime::Stream caller = runtime::make_stream(device);
  runtime::check(
      context.submit(*callable, caller.get(), packet, *runtime::use_of(callable)).error.status,
      kAction);
  runtime::check(device.synchronize_stream(caller.get(), 2 * kTrialDeadline), kAction);
  context.close();
  const Status returned = callable->take_error();
  if (returned == kSent) return;
  refuse(ErrorKind::Runtime, "{}: {}", kAction,
         returned == Status::Ok ? "its result did not reach the host" : describe(returned));
}

}  // namespace

const std::optional<std::string>& handshake_failure(int index) {
  static constinit std::array<PerProcess<std::optional<std::string>>, kMostDevices> failures;
  runtime::ascend::Device& device = runtime::ascend::Device::open(index);
  return failures.at(static_cast<std::size_t>(index)).get([&]() -> std::optional<std::string> {
    runtime::check_not_capturing("a trial run on the AICPU");
    try {
      try_handshake(device);
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  });
}

}  // namespace lanewise::backends::ascend
