#pragma once

// A model of one core, in nanoseconds, by which the CPU chooses tiles, stages and threads. It only
// has to be right within a factor of two or so.
namespace lanewise::backends::cpu {

// Computing.
inline constexpr double kPerVectorOperation = 0.15;
/// With no other vectors in flight, an operation waits for the last one's result.
inline constexpr double kPerLoneOperation = 0.6;
/// To start a stage, and to wait for its threads.
inline constexpr double kPerStage = 500;
/// A thread is used only if it gets so much work.
inline constexpr double kWorthAThread = 3500;

// Memory.
/// To load or store a byte that is in the cache.
inline constexpr double kPerByte = 0.016;
inline constexpr double kPerBufferedByte = 0.004;
/// The line that a run leaves partly unused, and from afar the wait for its first.
inline constexpr double kPerNearRun = 0.8;
inline constexpr double kPerFarRun = 12;
/// The kernel's own load of an element that is near the last, which needs no table and no store.
inline constexpr double kPerNearLoad = 0.16;

// Walking the tiles, for each operand.
inline constexpr double kPerTile = 5;
inline constexpr double kPerPackedRow = 4;
inline constexpr double kPerRow = 1;
inline constexpr double kPerTail = 1;
/// In a kernel's loop for short rows.
inline constexpr double kPerShortRow = 0.3;
inline constexpr double kPerShortStep = 0.1;
/// A row that is shorter than a step goes through the kernel's workspace.
inline constexpr double kPerStagedRow = 6;

// Packing an operand into a buffer.
inline constexpr double kPerScalar = 0.25;
/// More, if each comes from a line of its own that has left the first-level cache.
inline constexpr double kPerFarScalar = 0.5;
inline constexpr double kPerRun = 0.5;
inline constexpr double kPerMove = 0.2;
inline constexpr double kPerWindow = 0.6;
inline constexpr double kPerShuffle = 0.1;
inline constexpr double kPerTransposition = 6;

// Reducing.
/// For each byte of the widest element.
inline constexpr double kPerOperationByte = 0.0025;
/// For each pass, of which the later ones find the byte in the first-level cache.
inline constexpr double kPerMovedByte = 0.01;
inline constexpr double kPerCopiedElement = 0.2;
inline constexpr double kPerRowOfAPass = 1;

}  // namespace lanewise::backends::cpu
