#pragma once

#include <cstdint>

namespace lanewise::engine::cpu {

/// Element (r, c) of `from` becomes element (c, r) of `to`. Elements of a row are adjacent in both,
/// and each pitch is the bytes from one row to the next. Squares are transposed in registers.
void transpose(const char* from, std::int64_t from_pitch, char* to, std::int64_t to_pitch,
               std::int64_t rows, std::int64_t columns, std::int64_t itemsize);

/// The side of such a square, in bytes.
inline constexpr std::int64_t kSquareBytes = 16;

}  // namespace lanewise::engine::cpu
