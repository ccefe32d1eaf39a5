#pragma once

#include <array>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/non_temporal.hpp"
#include "backends/cpu/schedule.hpp"
#include "backends/executable.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::backends::cpu {

/// A place in a schedule's loops.
class Odometer {
 public:
  // NOLINTNEXTLINE(*-member-init): the arrays are large, and filled only as far as they are used.
  explicit Odometer(const Schedule& schedule) : schedule_(schedule) {}

  void seek(std::int64_t tile);
  /// Not from the last tile.
  void advance();

  /// How much of a dimension lies from here on. It is not positive where an inner loop has run
  /// over.
  std::int64_t left(std::size_t dim) const { return schedule_.shape[dim] - position_[dim]; }
  /// In bytes.
  std::int64_t corner(std::size_t operand) const { return corners_[operand]; }

 private:
  void move(std::size_t loop, std::int64_t steps);

  const Schedule& schedule_;
  std::array<std::int64_t, 2 * kMaxRank> indices_;
  std::array<std::int64_t, kMaxRank> position_;
  std::array<std::int64_t, kMaxOperands> corners_;
};

/// One thread's way through the tiles of a launch.
class Walker {
 public:
  Walker(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments, char* scratch);

  /// Runs the tiles in [first, end), which is not empty.
  void run(std::int64_t first, std::int64_t end);
  /// After it, other threads may read the outputs.
  Faults finish();

 private:
  /// What an input's buffer now holds.
  struct Held {
    const char* corner;
    std::int64_t columns;
    std::int64_t rows;
  };

  void prefetch() const;
  void run_tile();
  bool is_buffered(const Schedule::Operand& operand) const;
  Packer::Tile tile_of(std::size_t k) const;
  void fill(std::size_t k);
  void drain(std::size_t k);

  const Schedule& schedule_;
  std::size_t count_;
  const Kernel& kernel_;
  const Arguments& arguments_;
  char* scratch_;
  std::uint64_t flags_ = 0;
  Faults faults_ = 0;
  Odometer here_;
  Odometer ahead_;
  /// The size of the present tile.
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  /// As the kernel is given it.
  std::array<char*, kMaxOperands> data_;
  std::array<Held, kMaxOperands> held_;
  std::array<NonTemporalWriter, kMaxOperands> streams_;
};

}  // namespace lanewise::backends::cpu
