#pragma once

#include "binder/protocol.hpp"

/// What the AICPU and the AICores share. An AICore has no atomic operation on A2 and A3, and writes
/// back whole lines of its cache, so each line has one writer. The workers' text has these offsets.
namespace lanewise::binder::protocol {

inline constexpr std::uint32_t kMostCores = 128;
inline constexpr std::uint64_t kLeave = ~std::uint64_t{0};
inline constexpr std::uint64_t kHandedOver = ~std::uint64_t{0};

struct Mailbox {
  /// From the AICPU.
  struct alignas(64) {
    /// Of the latest order, from 1, or kLeave. It is written last.
    std::uint64_t number;
    std::uint64_t task;
    std::uint64_t part;
    const std::byte* arguments;
    /// With kLeave: the Status of the run.
    std::uint64_t status;
    /// Its reply has not been taken.
    bool is_open;
  } order;
  /// From the core.
  struct alignas(64) {
    /// 1 more than that of the last order that it carried out, so 1 when it has arrived.
    std::uint64_t number;
    std::uint64_t status;
    /// For the other cores, after a handover: 1 more than the wave that it has come to, and a count
    /// that shows its progress.
    std::uint64_t wave;
    std::uint64_t beats;
  } reply;
};

/// A callable's place on the device. All from `slot.cleared` to the last core's box is zeroed
/// before each run.
struct Board {
  Slot slot;
  /// From the AICPU.
  struct alignas(64) {
    /// Changes while the run goes on, so that an idle core knows to keep waiting. Or kHandedOver,
    /// once the AICPU has left the cores to finish the run with the next two.
    std::uint64_t progress;
    const Counters* counters;
    const std::byte* arguments;
    /// When the AICPU began.
    std::uint64_t began;
    bool is_overdue;
    std::uint32_t cores;
    bool has_sent_arguments;
  } notice;
  Mailbox boxes[kMostCores];  // NOLINT(modernize-avoid-c-arrays): it is freestanding.
};

static_assert(sizeof(Mailbox) == 128 && offsetof(Board, boxes) == offsetof(Board, notice) + 64);

}  // namespace lanewise::binder::protocol
