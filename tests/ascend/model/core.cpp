#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <map>
#include <thread>

#include "buffer.hpp"
#include "model.hpp"

namespace ascend_model {
namespace {

class VectorCore final : public Core {
 public:
  VectorCore(bool is_a5, const IsMemory& is_memory)
      : is_a5_(is_a5), is_memory_(is_memory), buffer_(is_a5) {}

  void compute(const Call& call) override {
    require(is_started, "a vector call comes before InitSocState");
    ascend_model::compute(buffer_, call, is_a5_, (control >> 48 & 1) == 0);
  }

  void copy(const Copy& copy) override {
    require(copy.runs >= 1 && copy.runs <= 4095, "a copy has too many rows, or none");
    require(copy.bytes >= 1 && copy.bytes < 1 << 21, "a copy's rows are too long, or empty");
    // On A2 and A3 a gap is unsigned, and one of 2^31 or more can only have been negative.
    const std::int64_t least = is_a5_ && copy.is_load ? -copy.bytes : 0;
    require(copy.global_gap >= least && copy.global_gap < std::int64_t{1} << (is_a5_ ? 40 : 31),
            "a copy's gap is outside the range of this target");
    const std::int64_t padded = (copy.bytes + 31) / 32 * 32;
    const auto bytes = static_cast<std::size_t>(copy.bytes);
    buffer_.issue(copy.is_load ? Pipe::Load : Pipe::Store);
    for (std::int64_t run = 0; run < copy.runs; ++run) {
      unsigned char* near =
          buffer_.blocks(copy.place + run * (padded + 32 * copy.local_gap), padded, copy.is_load);
      unsigned char* far = copy.address + run * (copy.bytes + copy.global_gap);
      require(is_memory_(far, bytes), "a copy reaches outside the device's memory");
      if (copy.is_load) std::memset(near, 0xcd, static_cast<std::size_t>(padded));
      copy.is_load ? std::memcpy(near, far, bytes) : std::memcpy(far, near, bytes);
    }
  }

  void set_flag(Pipe from, Pipe to, int id) override { buffer_.set_flag(from, to, id); }
  void wait_flag(Pipe from, Pipe to, int id) override { buffer_.wait_flag(from, to, id); }
  void barrier(Pipe pipe) override { buffer_.barrier(pipe); }

  void* local(std::uint32_t place, std::uint32_t bytes, bool writes) override {
    require(place % bytes == 0, "a scalar in the buffer is not aligned");
    buffer_.issue(Pipe::Scalar);
    return buffer_.touch(place, bytes, writes);
  }

  void* global(void* address, std::uint32_t bytes, bool writes) override {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) % kLine;
    require(offset % bytes == 0, "a scalar in global memory is not aligned");
    require(is_memory_(address, bytes), "a scalar is outside the device's memory");
    unsigned char* start = static_cast<unsigned char*>(address) - offset;
    const auto [entry, is_new] = lines_.try_emplace(start);
    Line& line = entry->second;
    if (is_new) fill(line, start);
    line.is_dirty = line.is_dirty || writes;
    return reinterpret_cast<unsigned char*>(line.words.data()) + offset;
  }

  void sync(void* address) override {
    require(reinterpret_cast<std::uintptr_t>(address) % kLine == 0,
            "a line is cleaned only from the given address on");
    std::erase_if(lines_, [&](const auto& entry) {
      const bool is_meant = address == nullptr || entry.first == address;
      if (is_meant && entry.second.is_dirty) write_back(entry.second, entry.first);
      return is_meant;
    });
  }

  /// A core that asks is waiting for another, which may share its processor here.
  std::int64_t cycle() override {
    std::this_thread::yield();
    return std::chrono::steady_clock::now().time_since_epoch() /
           std::chrono::nanoseconds(is_a5_ ? 1 : 20);
  }

  void finish() const {
    require(!buffer_.has_flags(), "the kernel ends with a flag set");
    for (const auto& [start, line] : lines_)
      require(!line.is_dirty, "the kernel ends with a write in its cache");
    require(buffer_.is_drained(), "the kernel ends with no barrier on all pipes");
  }

 private:
  static constexpr std::size_t kLine = 64;
  struct Line {
    std::array<std::uint64_t, kLine / 8> words{};
    bool is_dirty = false;
  };

  // A line moves at once on the device. Here its first word is read first and written last.

  void fill(Line& line, unsigned char* start) const {
    if (is_memory_(start, kLine)) {
      for (std::size_t i = 0; i < line.words.size(); ++i)
        line.words[i] = std::atomic_ref(reinterpret_cast<std::uint64_t*>(start)[i]).load();
      return;
    }
    for (std::size_t i = 0; i < kLine; ++i) {
      if (is_memory_(start + i, 1))
        reinterpret_cast<unsigned char*>(line.words.data())[i] = start[i];
    }
  }

  void write_back(const Line& line, unsigned char* start) const {
    require(buffer_.stores_are_done(), "a scalar is published before MTE3 has been waited for");
    require(is_memory_(start, kLine), "a line is written back outside the device's memory");
    for (std::size_t i = line.words.size(); i-- > 0;)
      std::atomic_ref(reinterpret_cast<std::uint64_t*>(start)[i]).store(line.words[i]);
  }

  bool is_a5_;
  const IsMemory& is_memory_;
  Buffer buffer_;
  std::map<unsigned char*, Line> lines_;
};

thread_local Core* running = nullptr;

}  // namespace

void connect(void* library) {
  *static_cast<Core& (**)()>(dlsym(library, "model_core")) = []() -> Core& { return *running; };
}

std::string Binary::run(Kernel kernel, void* arguments, int block, int blocks,
                        const IsMemory& is_memory) const {
  VectorCore core(architecture_ == "dav-3510", is_memory);
  core.block = block;
  core.blocks = blocks;
  running = &core;
  std::string broken;
  try {
    kernel(static_cast<unsigned char*>(arguments));
    core.finish();
  } catch (const std::runtime_error& error) {
    broken = error.what();
  }
  running = nullptr;
  return broken;
}

}  // namespace ascend_model
