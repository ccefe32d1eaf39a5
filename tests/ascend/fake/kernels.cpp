// Binaries and launches. The vector cores are the model's, and the AICPU is a host build of the
// relay.

#include <elf.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <list>
#include <optional>
#include <span>

#include "../model/model.hpp"
#include "acl.hpp"
#include "binder/ascend/relay.hpp"

namespace fake_acl {

struct Binary;

struct Function {
  const Binary* binary;
  /// Null for the scheduler.
  ascend_model::Kernel kernel;
};

/// It is never freed, so that a late launch finds it unloaded.
struct Binary {
  Context* context = nullptr;
  /// One or the other.
  std::optional<ascend_model::Binary> for_cores{};
  std::string for_aicpu{};
  std::list<Function> functions{};
  std::atomic<bool> is_loaded = true;
};

/// Of a load or of a launch.
struct Option {
  int type;
  std::uint32_t value[4];  // NOLINT(modernize-avoid-c-arrays)
};
struct Options {
  const Option* options;
  std::size_t count;
};
struct Placeholder {
  std::uint32_t address_offset;
  std::uint32_t data_offset;
};

namespace {

auto& binaries = *new std::set<const Binary*>;
auto& functions = *new std::set<const Function*>;

namespace protocol = lanewise::binder::protocol;

struct Killed {};

struct Aicpu {
  static std::uint64_t now() {
    const auto real = static_cast<std::uint64_t>(
        std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1));
    const std::uint64_t parts =
        board->slot.cleared.order == protocol::Order::Wait ? 0 : board->slot.cursors.taken;
    return real + 1'000'000 * (polls * milliseconds_per_poll + 1000 * parts * seconds_per_part);
  }
  static void flush(const void* start, std::size_t bytes) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    has_strayed = has_strayed || (bytes != 0 && !is_on_device(start, bytes));
  }
  static void pause() {
    constexpr std::uint64_t kWatchdog = 28'000'000'000;
    ++polls;
    if (now() - began >= kWatchdog) throw Killed{};
    std::this_thread::yield();
  }

  static inline thread_local const protocol::Board* board = nullptr;
  static inline thread_local std::uint64_t began = 0;
  static inline thread_local std::uint64_t polls = 0;
  static inline thread_local std::uint64_t seconds_per_part = 0;
  static inline thread_local std::uint64_t milliseconds_per_poll = 0;
  static inline thread_local bool has_strayed = false;
};

void run_relay(const protocol::Header& header, int milliseconds_per_poll) {
  Aicpu::board = reinterpret_cast<const protocol::Board*>(header.shared.slot);
  Aicpu::polls = 0;
  Aicpu::seconds_per_part = static_cast<std::uint64_t>(acl().seconds_per_part);
  Aicpu::milliseconds_per_poll = static_cast<std::uint64_t>(milliseconds_per_poll);
  Aicpu::began = Aicpu::now();
  protocol::Relay<Aicpu>::run(header);
}

/// It works on a copy of the board that has no replies, and its clock runs fast. The cores do see
/// its orders.
void run_blind_relay(protocol::Header header) {
  auto& board = *reinterpret_cast<protocol::Board*>(header.shared.slot);
  const auto cleared = std::make_unique<protocol::Board>(protocol::Board{board.slot, {}, {}});
  const std::shared_ptr<void> copy = copy_to_device(cleared.get(), sizeof board);
  header.shared.slot = static_cast<protocol::Slot*>(copy.get());
  run_relay(header, 10);
  for (std::size_t core = 0; core < header.arrivals; ++core) {
    const auto& order = static_cast<protocol::Board*>(copy.get())->boxes[core].order;
    board.boxes[core].order.status = order.status;
    protocol::store(board.boxes[core].order.number, order.number);
  }
}

void run_scheduler(Context& context, const void* packet) {
  const auto& header = *static_cast<const protocol::Header*>(packet);
  Aicpu::has_strayed = !is_on_device(packet, sizeof header) || !is_on_device(header.arguments, 1) ||
                       !is_on_device(header.shared.slot, sizeof(protocol::Board));
  try {
    if (!Aicpu::has_strayed)
      acl().has_blind_aicpu ? run_blind_relay(header)
                            : run_relay(header, acl().milliseconds_per_poll);
  } catch (const Killed&) {
    stop(context, kAicpuTimeout, "an op has run on the AICPU for 28 s");
  }
  if (Aicpu::has_strayed)
    stop(context, kAicpuException, "the AICPU touched what is not the device's memory");
}

/// As many blocks run at once as there are cores. Unless the launch is a batch, a block starts
/// whenever it finds a core, so here the last starts only when the others have ended.
void run_blocks(const Function& function, const void* packet, int blocks, bool is_batch) {
  void* parameter = nullptr;
  std::memcpy(&parameter, packet, sizeof parameter);
  const auto run_each = [&](int first, int end) {
    for (int block = first; block < end; block += acl().cores) {
      const std::string rule =
          function.binary->for_cores->run(function.kernel, parameter, block, blocks, is_on_device);
      if (!rule.empty()) return stop(*function.binary->context, kVectorException, rule);
    }
  };
  const int early = is_batch ? blocks : blocks - 1;
  std::vector<std::jthread> others;
  for (int core = 1; core < std::min(early, acl().cores); ++core)
    others.emplace_back(run_each, core, early);
  run_each(0, early);
  others.clear();
  run_each(early, blocks);
}

void run_launch(const Function& function, const void* packet, int blocks, bool is_batch) {
  Context& context = *function.binary->context;
  if (!function.binary->is_loaded)
    return stop(context, kVectorException, "a kernel of an unloaded binary");
  if (function.kernel == nullptr) return run_scheduler(context, packet);
  run_blocks(function, packet, blocks, is_batch);
}

/// Zeros if it is not within the file.
template <class T>
T read_at(std::string_view file, std::size_t offset) {
  T value{};
  if (offset <= file.size() && sizeof value <= file.size() - offset)
    std::memcpy(&value, &file[offset], sizeof value);
  return value;
}

bool is_aarch64_library(std::string_view file) {
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  return file.starts_with(ELFMAG) && header.e_machine == EM_AARCH64 && header.e_type == ET_DYN;
}

bool exports(const std::string& file, std::string_view name) {
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  const auto section = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    for (std::size_t at = 0; table.sh_type == SHT_DYNSYM && at < table.sh_size;
         at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(file, table.sh_offset + at);
      const std::size_t text = section(table.sh_link).sh_offset + symbol.st_name;
      if (symbol.st_shndx != SHN_UNDEF && text < file.size() && name == &file[text]) return true;
    }
  }
  return false;
}

bool has_option(const Options* given, int type, std::uint32_t value) {
  return given != nullptr &&
         std::ranges::any_of(std::span(given->options, given->count), [&](const Option& each) {
           return each.type == type && each.value[0] == value;
         });
}

Code add_function(Binary& binary, ascend_model::Kernel kernel, const Function** function) {
  functions.insert(*function = &binary.functions.emplace_back(Function{&binary, kernel}));
  return kOk;
}

}  // namespace

extern "C" {

int aclrtBinaryLoadFromData(const void* data, std::size_t size, const Options* options,
                            Binary** loaded) {
  return call_in_context(__func__, [&](Guard&, Context& context) {
    constexpr int kMagic = 2;
    constexpr int kCpuKernelMode = 3;
    const std::string_view bytes(static_cast<const char*>(data), size);
    auto binary = std::make_unique<Binary>();
    binary->context = &context;
    if (has_option(options, kCpuKernelMode, 2)) {
      if (!is_aarch64_library(bytes)) return kBadParameter;
      binary->for_aicpu = bytes;
    } else {
      // The model's binaries name no kind of core, so any other magic would send them to a cube
      // core.
      if (!has_option(options, kMagic, 0x41415246)) return kBadParameter;
      const ascend_model::Binary& code = binary->for_cores.emplace(bytes);
      const std::string_view own = acl().chip.starts_with("Ascend950") ? "dav-3510" : "dav-2201";
      if (!code || code.architecture() != own) return kBadParameter;
    }
    binaries.insert(*loaded = binary.release());
    return kOk;
  });
}

int aclrtBinaryUnLoad(Binary* binary) {
  return call(__func__, [&](Guard&) {
    return binaries.contains(binary) && binary->is_loaded.exchange(false) ? kOk : kBadHandle;
  });
}

int aclrtBinaryGetFunction(Binary* binary, const char* name, const Function** function) {
  return call(__func__, [&](Guard&) {
    if (!binaries.contains(binary) || !binary->is_loaded) return kBadHandle;
    const ascend_model::Kernel kernel = binary->for_cores ? binary->for_cores->find(name) : nullptr;
    return kernel != nullptr ? add_function(*binary, kernel, function) : kBadParameter;
  });
}

int aclrtRegisterCpuFunc(Binary* binary, const char* name, const char* /*kernel*/,
                         const Function** function) {
  return call(__func__, [&](Guard&) {
    if (!binaries.contains(binary) || !binary->is_loaded) return kBadHandle;
    return exports(binary->for_aicpu, name) ? add_function(*binary, nullptr, function)
                                            : kBadParameter;
  });
}

int aclrtLaunchKernelWithHostArgs(const Function* function, std::uint32_t blocks, Stream* handle,
                                  const Options* options, void* arguments, std::size_t bytes,
                                  const Placeholder* placeholders, std::size_t count) {
  return call_on(__func__, handle, [&](Guard&, Stream& stream) {
    if (!functions.contains(function) || !function->binary->is_loaded) return kBadHandle;
    if (function->binary->context != stream.context) return kOtherContext;
    if (arguments == nullptr || bytes < sizeof(void*) || blocks == 0 || blocks > UINT16_MAX)
      return kBadParameter;
    constexpr int kScheduleMode = 1;
    const bool is_batch = has_option(options, kScheduleMode, 1);
    if (is_batch && static_cast<int>(blocks) > acl().cores) return kBadParameter;
    const std::shared_ptr<void> packet = copy_to_device(arguments, bytes);
    for (const auto [place, data] : std::span(placeholders, count)) {
      if (place > bytes - sizeof(void*) || data >= bytes) return kBadParameter;
      // ACL patches the caller's buffer, and then copies that.
      const char* address = static_cast<char*>(packet.get()) + data;
      for (void* each : {arguments, packet.get()})
        std::memcpy(static_cast<char*>(each) + place, &address, sizeof address);
    }
    return enqueue(
        stream, [=] { run_launch(*function, packet.get(), static_cast<int>(blocks), is_batch); });
  });
}
}

}  // namespace fake_acl
