#include "backends/cpu/direct_program.hpp"

#include "backends/cpu/packed_kernels.hpp"
#include "backends/cpu/schedule.hpp"
#include "backends/cpu/sharing.hpp"
#include "backends/tasks.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::backends::cpu {
namespace {

// In nanoseconds on one thread, as a Schedule models them.
constexpr double kLongestDirect = 250e6;
/// Beside a kernel of this length, to start the team costs nothing. With a launch of its own, each
/// thread gets the elements that it had in the kernel before, which may still be in its cache.
constexpr double kWorthALaunch = 100'000;
/// Less would not pay for the atomic addition that takes it.
constexpr double kLeastPiece = 1000;
constexpr double kToStartAKernel = 20;

class LevelledProgram final : public DirectProgram {
 public:
  LevelledProgram(const ProgramWork& work, std::span<const std::uint32_t> order,
                  std::span<const std::uint32_t> levels, double nanoseconds)
      : kernels_(work, order), nanoseconds_(nanoseconds) {
    for (std::uint32_t first = 0, end = 0; first < order.size(); first = end) {
      const auto joins = [&](std::uint32_t place) {
        return place < order.size() && levels[order[place]] == levels[order[first]] &&
               std::max(cost_of(first), cost_of(place)) < kWorthALaunch;
      };
      for (end = first + 1; joins(end);) ++end;
      add_round(first, end, work.threads);
    }
    int members = 1;
    for (const Round& round : rounds_) members = std::max(members, round.members);
    scratch_ =
        runtime::cpu::make_buffer(static_cast<std::size_t>(kernels_.scratch_apart() * members));
    // The pool's threads start now, and not in a run.
    if (members > 1) runtime::cpu::run_on_pool(members, [](int /*member*/) {});
  }

  double nanoseconds() const override { return nanoseconds_; }

  Status run(const std::byte* arguments, const Venue& venue) const override {
    for (const Round& round : rounds_) {
      const Status status = round.members == 1
                                ? run_piece({round.first, round.end}, arguments, scratch_.get())
                            : round.pieces.empty() ? run_large(round, arguments, venue.team)
                                                   : run_pieces(round, arguments, venue.team);
      if (status != Status::Ok) return status;
    }
    return Status::Ok;
  }

 private:
  /// The kernels in [first, end), in order. If `end_tile` is not 0, only some tiles of one kernel.
  struct Piece {
    std::uint32_t first;
    std::uint32_t end;
    std::int64_t first_tile = 0;
    std::int64_t end_tile = 0;
  };

  /// The kernels in [first, end), which are independent if the team shares them.
  struct Round {
    std::uint32_t first;
    std::uint32_t end;
    int members;
    /// Empty unless several members share several kernels.
    std::vector<Piece> pieces{};
  };

  double cost_of(std::uint32_t place) const {
    return kToStartAKernel + kernels_[place].executable->shares().nanoseconds;
  }

  void add_round(std::uint32_t first, std::uint32_t end, int threads) {
    if (end == first + 1) {
      rounds_.push_back(
          {first, end, std::min(kernels_[first].executable->shares().threads, threads)});
      return;
    }
    double total = 0;
    for (std::uint32_t place = first; place < end; ++place) total += cost_of(place);
    Round round{first, end, threads_worth(total, threads)};
    if (round.members > 1) round.pieces = pieces_of(first, end);
    rounds_.push_back(std::move(round));
  }

  std::vector<Piece> pieces_of(std::uint32_t first, std::uint32_t end) const {
    std::vector<Piece> pieces;
    double filled = kLeastPiece;
    for (std::uint32_t place = first; place < end; ++place) {
      const TiledExecutable::Shares& shares = kernels_[place].executable->shares();
      if (shares.threads > 1) {
        for (std::int64_t tile = 0; tile < shares.tiles; tile += shares.grain)
          pieces.push_back({place, place + 1, tile, std::min(tile + shares.grain, shares.tiles)});
        filled = kLeastPiece;
      } else if (filled >= kLeastPiece) {
        pieces.push_back({place, place + 1});
        filled = cost_of(place);
      } else {
        ++pieces.back().end;
        filled += cost_of(place);
      }
    }
    return pieces;
  }

  Status run_piece(const Piece& piece, const std::byte* arguments, char* scratch) const {
    PackedKernels::Addresses room;  // NOLINT(*-member-init)
    for (std::uint32_t place = piece.first; place < piece.end; ++place) {
      const PackedKernels::Entry& entry = kernels_[place];
      const Arguments given = kernels_.arguments_of(entry, arguments, room);
      const Faults faults =
          piece.end_tile == 0
              ? entry.executable->run_alone(given, scratch)
              : entry.executable->run_tiles(given, scratch, piece.first_tile, piece.end_tile);
      if (const Status status = entry.error_of(faults); status != Status::Ok) return status;
    }
    return Status::Ok;
  }

  Status run_large(const Round& round, const std::byte* arguments, Team team) const {
    PackedKernels::Addresses room;  // NOLINT(*-member-init)
    const PackedKernels::Entry& entry = kernels_[round.first];
    return entry.error_of(entry.executable->run_shared(
        kernels_.arguments_of(entry, arguments, room), scratch_.get(), round.members, team));
  }

  Status run_pieces(const Round& round, const std::byte* arguments, Team team) const {
    std::atomic<Status> error = Status::Ok;
    const auto work = [&](int member, const auto& each) {
      char* scratch = scratch_.get() + kernels_.scratch_apart() * member;
      each([&](std::int64_t piece, std::int64_t /*end*/) {
        const Status status =
            run_piece(round.pieces[static_cast<std::size_t>(piece)], arguments, scratch);
        if (status != Status::Ok) error = status;
      });
      return Faults{0};
    };
    share_out(std::ssize(round.pieces), 1, round.members, team, work);
    return error;
  }

  PackedKernels kernels_;
  double nanoseconds_;
  std::vector<Round> rounds_;
  runtime::cpu::Buffer scratch_;
};

}  // namespace

std::unique_ptr<DirectProgram> make_direct(const ProgramWork& work) {
  const auto effort_of = [&](std::size_t index) {
    return kToStartAKernel + work.kernels[index].executable->effort().nanoseconds;
  };
  double nanoseconds = 0;
  std::vector<std::uint32_t> order;
  for (std::uint32_t index = 0; index < work.kernels.size(); ++index) {
    nanoseconds += effort_of(index);
    order.push_back(index);
  }
  if (nanoseconds > kLongestDirect) return nullptr;
  const std::vector<std::uint32_t> levels = find_levels(work.kernels);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t index) {
    return std::pair(levels[index], effort_of(index) >= kWorthALaunch);
  });
  return std::make_unique<LevelledProgram>(work, order, levels, nanoseconds);
}

}  // namespace lanewise::backends::cpu
