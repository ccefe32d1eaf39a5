#include "engine/cpu/launch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "base/per_thread.hpp"
#include "engine/cpu/transpose.hpp"
#include "lanewise/limits.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::engine::cpu {
namespace {

/// One thread's way through the tiles.
class Walker {
 public:
  // NOLINTNEXTLINE(*-member-init): the arrays are large, and filled only as far as they are used.
  Walker(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments, char* scratch)
      : schedule_(schedule),
        planes_(schedule.planes),
        count_(planes_.operands.size()),
        kernel_(kernel),
        arguments_(arguments),
        scratch_(scratch) {
    // A line that was just read is in the cache already, and streaming would only evict it.
    if (!arguments.in_place) {
      flags_ = codegen::llvm::kMayRecompute | (schedule.streams ? codegen::llvm::kStreamStores : 0);
    }
    std::fill_n(packed_from_.begin(), count_, nullptr);
  }

  /// Runs the tiles in [first, end).
  void run(std::int64_t first, std::int64_t end) {
    const auto divide = [](std::int64_t& index, std::int64_t size) {
      return index < size ? std::exchange(index, 0) : std::exchange(index, index / size) % size;
    };
    std::int64_t rest = first;
    std::int64_t across = divide(rest, schedule_.tiles_across);
    std::int64_t down = divide(rest, schedule_.tiles_down);
    for (std::size_t k = 0; k < count_; ++k) plane_[k] = planes_.operands[k].offset;
    for (std::size_t dim = 0; dim < planes_.outer.size(); ++dim) {
      index_[dim] = 0;
      move_plane(dim, divide(rest, planes_.outer[dim]));
    }

    for (std::int64_t tile = first;;) {
      run_tile(down, across);
      if (++tile == end) break;
      if (++across < schedule_.tiles_across) continue;
      across = 0;
      if (++down < schedule_.tiles_down) continue;
      down = 0;
      next_plane();
    }
  }

  /// Streaming stores are weakly ordered, so they must be fenced before another thread reads them.
  Faults finish() const {
#if defined(__x86_64__)
    if ((flags_ & codegen::llvm::kStreamStores) != 0) __builtin_ia32_sfence();
#endif
    return faults_;
  }

 private:
  void move_plane(std::size_t dim, std::int64_t steps) {
    index_[dim] += steps;
    for (std::size_t k = 0; k < count_; ++k)
      plane_[k] += steps * planes_.operands[k].outer_strides[dim];
  }

  void next_plane() {
    std::size_t dim = 0;
    for (; index_[dim] + 1 == planes_.outer[dim]; ++dim) move_plane(dim, -index_[dim]);
    move_plane(dim, 1);
  }

  void run_tile(std::int64_t down, std::int64_t across) {
    const bool leftover = planes_.leftover != 0 && down + 1 == schedule_.tiles_down;
    const std::int64_t row = leftover ? planes_.rows : down * schedule_.tile_rows;
    const std::int64_t column = across * schedule_.tile_columns;
    rows_ = leftover ? 1 : std::min(schedule_.tile_rows, planes_.rows - row);
    columns_ =
        leftover ? planes_.leftover : std::min(schedule_.tile_columns, planes_.columns - column);

    const auto corner = [&](std::size_t k) {
      const Planes::Operand& operand = planes_.operands[k];
      return plane_[k] + row * operand.row_stride + column * operand.column_stride;
    };
    for (std::size_t k = 0; k < count_; ++k) {
      const Planes::Operand& operand = planes_.operands[k];
      data_[k] = operand.route == Route::Direct ? arguments_.data[k] + corner(k)
                                                : scratch_ + schedule_.tile_offsets[k];
      if (operand.route == Route::Counted) {
        count_tile(k, corner(k));
      } else if (operand.route != Route::Direct && !operand.is_output) {
        fill_tile(k, arguments_.data[k] + corner(k));
      }
    }
    faults_ |= kernel_.function(data_.data(), schedule_.kernel_strides.data(), arguments_.uniforms,
                                columns_, rows_, flags_, scratch_ + schedule_.scratch_bytes);
    for (std::size_t k = count_; k-- > 0 && planes_.operands[k].is_output;) {
      if (planes_.operands[k].route != Route::Direct) drain_tile(k, arguments_.data[k] + corner(k));
    }
  }

  std::int64_t pitch(std::size_t k) const {
    return schedule_.kernel_strides[2 * k + 1];
  }

  void fill_tile(std::size_t k, const char* corner) {
    const Planes::Operand& operand = planes_.operands[k];
    if (operand.route == Route::Transposed) {
      transpose(corner, operand.column_stride, data_[k], pitch(k), columns_, rows_,
                operand.itemsize);
    } else if (operand.route == Route::Packed) {
      for (std::int64_t r = 0; r < rows_; ++r) {
        operand.pattern.pack(corner + r * operand.row_stride, data_[k] + r * pitch(k), columns_);
      }
    } else if (std::exchange(packed_from_[k], corner) != corner) {
      operand.pattern.pack(corner, data_[k], planes_.columns);
    }
  }

  void count_tile(std::size_t k, std::int64_t corner) const {
    const Planes::Operand& operand = planes_.operands[k];
    constexpr int kToElements = 3;
    const std::int64_t* uneven = operand.pattern.offsets().data();
    const std::int64_t step = operand.column_stride >> kToElements;
    const std::int64_t columns = columns_;
    for (std::int64_t r = 0; r < rows_; ++r) {
      auto* row = reinterpret_cast<std::int64_t*>(data_[k] + r * pitch(k));
      const std::int64_t first = (corner + r * operand.row_stride) >> kToElements;
      if (operand.pattern.offsets().empty()) {
        for (std::int64_t c = 0; c < columns; ++c) row[c] = first + c * step;
      } else {
        for (std::int64_t c = 0; c < columns; ++c) row[c] = first + (uneven[c] >> kToElements);
      }
    }
  }

  void drain_tile(std::size_t k, char* corner) const {
    const Planes::Operand& operand = planes_.operands[k];
    if (operand.route == Route::Transposed) {
      transpose(data_[k], pitch(k), corner, operand.column_stride, rows_, columns_,
                operand.itemsize);
      return;
    }
    for (std::int64_t r = 0; r < rows_; ++r) {
      operand.pattern.unpack(data_[k] + r * pitch(k), corner + r * operand.row_stride, columns_);
    }
  }

  const Schedule& schedule_;
  const Planes& planes_;
  std::size_t count_;
  const Kernel& kernel_;
  const Arguments& arguments_;
  char* scratch_;
  std::uint64_t flags_ = 0;
  Faults faults_ = 0;
  /// The size of the present tile.
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  /// Which plane this is, and its offset in each operand.
  std::array<std::int64_t, kMaxRank> index_;
  std::array<std::int64_t, kMaxOperands> plane_;
  /// The present tile, as the kernel is given it.
  std::array<char*, kMaxOperands> data_;
  /// The row that a repeated operand's tile now holds.
  std::array<const char*, kMaxOperands> packed_from_;
};

/// Each thread has a stretch of tiles of its own, the same in every launch, so that its cache stays
/// warm. When that is done it takes what the others have not reached.
struct alignas(64) Stretch {
  std::int64_t next;  // Shared through std::atomic_ref, so that an array of these starts unwritten.
  std::int64_t end;
};

char* scratch_for(std::int64_t bytes) {
  static constinit PerThread<runtime::cpu::Buffer> scratches;
  runtime::cpu::Buffer& held = scratches.get();
  const auto size = static_cast<std::size_t>(bytes);
  if (!held || runtime::cpu::buffer_capacity(held.get()) < size)
    held = runtime::cpu::make_buffer(size);
  return held.get();
}

/// Most small calls are one tile that lies in the operands themselves, and need no walk.
Faults run_whole(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                 char* workspace) {
  std::array<char*, kMaxOperands> data;  // NOLINT(*-member-init)
  const Planes& planes = schedule.planes;
  for (std::size_t k = 0; k < planes.operands.size(); ++k)
    data[k] = arguments.data[k] + planes.operands[k].offset;
  return kernel.function(data.data(), schedule.kernel_strides.data(), arguments.uniforms,
                         planes.columns, planes.rows,
                         arguments.in_place ? 0 : codegen::llvm::kMayRecompute, workspace);
}

/// Shares out the units in [0, count), `grain` at a time. Each member of the team calls
/// `work(member, each)`, and `each(run)` calls `run(first, end)` for the units that it gets.
template <class Work>
Faults share_out(std::int64_t count, std::int64_t grain, int members, Team team, const Work& work) {
  const auto threads = static_cast<std::size_t>(members);
  std::array<Stretch, kMaxThreads> stretches;  // NOLINT(*-member-init)
  for (std::int64_t i = 0; i < members; ++i)
    stretches[static_cast<std::size_t>(i)] = {count * i / members, count * (i + 1) / members};
  const std::fenv_t callers = current_environment();
  std::atomic<Faults> faults = 0;

  team(members, [&](int member) {
    const BorrowedEnvironment as_caller(callers);
    const auto each = [&](const auto& run) {
      for (std::size_t i = 0; i < threads; ++i) {
        Stretch& stretch = stretches[(static_cast<std::size_t>(member) + i) % threads];
        const std::atomic_ref next(stretch.next);
        for (std::int64_t first = 0;
             (first = next.fetch_add(grain, std::memory_order_relaxed)) < stretch.end;) {
          run(first, std::min(first + grain, stretch.end));
        }
      }
    };
    if (const Faults found = work(member, each)) faults |= found;
  });
  return faults;
}

Faults launch_team(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                   Team team) {
  const std::int64_t apart = scratch_apart(schedule, kernel);
  char* scratch = scratch_for(apart * schedule.threads);
  const auto work = [&](int member, const auto& each) {
    Walker walker(schedule, kernel, arguments, scratch + apart * member);
    each([&](std::int64_t first, std::int64_t end) { walker.run(first, end); });
    return walker.finish();
  };
  return share_out(schedule.tiles, schedule.grain, schedule.threads, team, work);
}

}  // namespace

Faults launch(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
              Team team) {
  if (schedule.threads > 1) return launch_team(schedule, kernel, arguments, team);
  char* scratch = scratch_for(schedule.scratch_bytes + kernel.workspace_bytes);
  if (schedule.scratch_bytes == 0 && schedule.tiles == 1 && schedule.planes.leftover == 0 &&
      !schedule.streams)
    return run_whole(schedule, kernel, arguments, scratch);
  return run_tiles(schedule, kernel, arguments, scratch, 0, schedule.tiles);
}

Faults launch_all(std::span<const Launch> launches, int threads, Team team) {
  std::int64_t apart = 0;
  for (const Launch& one : launches) {
    const int members = threads == 1 ? one.schedule.threads : 1;
    apart = std::max(apart, scratch_apart(one.schedule, one.kernel) * members);
  }
  char* scratch = scratch_for(apart * threads);
  if (threads == 1) {
    Faults faults = 0;
    for (const Launch& one : launches)
      faults |= launch(one.schedule, one.kernel, one.arguments, team);
    return faults;
  }

  std::vector<std::pair<const Launch*, std::int64_t>> pieces;
  pieces.reserve(launches.size());
  for (const Launch& one : launches) {
    for (std::int64_t tile = 0; tile < one.schedule.tiles; tile += one.schedule.grain)
      pieces.emplace_back(&one, tile);
  }
  const auto work = [&](int member, const auto& each) {
    Faults faults = 0;
    each([&](std::int64_t piece, std::int64_t /*end*/) {
      const auto [one, tile] = pieces[static_cast<std::size_t>(piece)];
      faults |= run_tiles(one->schedule, one->kernel, one->arguments, scratch + apart * member,
                          tile, std::min(tile + one->schedule.grain, one->schedule.tiles));
    });
    return faults;
  };
  return share_out(std::ssize(pieces), 1, threads, team, work);
}

Faults run_tiles(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                 char* scratch, std::int64_t first, std::int64_t end) {
  Walker walker(schedule, kernel, arguments, scratch);
  walker.run(first, end);
  return walker.finish();
}

std::int64_t scratch_apart(const Schedule& schedule, const Kernel& kernel) {
  // A page more, since a core's prefetcher would otherwise pull in its neighbour's lines.
  return schedule.scratch_bytes + kernel.workspace_bytes + 4096;
}

}  // namespace lanewise::engine::cpu
