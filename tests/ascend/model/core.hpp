#pragma once

#include <cstdint>

/// What a kernel's library calls. It is C++17, and includes little so that kernels compile fast.
namespace ascend_model {

enum class Type : std::uint8_t { U8, I8, U16, I16, U32, I32, Half, BFloat16, Float, Other };
enum class Pipe : std::uint8_t { Scalar, Vector, Load, Store, All };
enum class Rounding : std::uint8_t { None, Even, Floor, Ceil, Trunc };
// clang-format off
enum class Op : std::uint8_t {
  Add, Sub, Mul, Div, Min, Max, MulAdd, Abs, Sqrt, And, Or, Not, ShiftLeft, ShiftRight,
  Equal, Less, LessOrEqual, Select, Cast, Duplicate, Iota, Gather, Spread,
};
// clang-format on

inline constexpr std::uint32_t kNoPlace = ~0U;

/// A vector call. Places are offsets in the Unified Buffer.
struct Call {
  Op op{};
  Type to{};
  Type from{};
  std::int64_t count = 0;
  std::uint32_t result = kNoPlace;
  std::uint32_t a = kNoPlace;
  /// If there is none, `scalar` stands for it.
  std::uint32_t b = kNoPlace;
  std::uint32_t scalar = 0;
  /// A mask, or a table of offsets.
  std::uint32_t control = kNoPlace;
  Rounding rounding = Rounding::None;
  bool is_exact = false;
};

struct Copy {
  bool is_load;
  std::uint32_t place;
  unsigned char* address;
  std::int64_t runs;
  std::int64_t bytes;
  /// In bytes, and in blocks of 32.
  std::int64_t global_gap;
  std::int64_t local_gap;
};

/// One vector core. Each function throws if it breaks a rule.
class Core {
 public:
  Core() = default;
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  virtual ~Core() = default;

  virtual void compute(const Call& call) = 0;
  virtual void copy(const Copy& copy) = 0;
  virtual void set_flag(Pipe from, Pipe to, int id) = 0;
  virtual void wait_flag(Pipe from, Pipe to, int id) = 0;
  virtual void barrier(Pipe pipe) = 0;
  /// The scalar unit's way to the buffer, and through its cache to global memory.
  virtual void* local(std::uint32_t place, std::uint32_t bytes, bool writes) = 0;
  virtual void* global(void* address, std::uint32_t bytes, bool writes) = 0;
  /// Writes back and drops a line, or all if it is null.
  virtual void sync(void* address) = 0;
  virtual std::int64_t cycle() = 0;

  std::int64_t block = 0;
  std::int64_t blocks = 1;
  bool is_started = false;
  /// Unless bit 48 is set, a cast to a narrow float saturates.
  std::int64_t control = 0;
};

}  // namespace ascend_model
