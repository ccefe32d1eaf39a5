#pragma once

#include <bit>
#include <vector>

#include "base/hash.hpp"
#include "call/call.hpp"
#include "call/records.hpp"

namespace lanewise::call {

// A key is a function that feeds its words to a visitor. So it is hashed and compared straight from
// the call's arguments, and is copied only when it is stored.

inline void dtypes_key(std::span<const Operand> operands, auto& word) {
  for (const Operand& operand : operands) {
    word(std::uint64_t{std::bit_cast<std::uint16_t>(operand.place)} << 32U |
         static_cast<std::uint64_t>(operand.kind) << 24U |
         static_cast<std::uint64_t>(operand.number) << 16U |
         static_cast<std::uint64_t>(operand.dtype) << 8U | (operand.rank == 0 ? 1U : 0U));
  }
}

/// It follows `dtypes_key`, which says which operands are arrays.
inline void layouts_key(std::span<const Operand> operands, auto& word) {
  for (const Operand& operand : operands) {
    if (!operand.is_array()) continue;
    word(std::uint64_t{operand.rank} << 8U | operand.stride_unit);
    for (std::size_t dim = 0; dim < operand.rank; ++dim) {
      word(static_cast<std::uint64_t>(operand.sizes[dim]));
      word(static_cast<std::uint64_t>(operand.strides[dim]));
    }
  }
}

/// All that lowering depends on.
inline auto program_key(const Call& call) {
  return [&call](auto&& word) {
    word(call.formula.id);
    word(std::uint64_t{call.dialect.has_estimates} << 16U |
         static_cast<std::uint64_t>(call.dialect.framework) << 8U |
         static_cast<std::uint64_t>(call.dialect.default_float));
    dtypes_key(call.operands, word);
  };
}

/// All that a plan depends on, so that a cached one never goes stale.
inline auto plan_key(const Call& call) {
  return [&call](auto&& word) {
    const auto option = [](const auto& value) {
      return value ? 1 + static_cast<std::uint64_t>(*value) : 0;
    };
    program_key(call)(word);
    word(std::uint64_t{last_record.load(std::memory_order_relaxed)} << 32U |
         static_cast<std::uint64_t>(call.threads) << 16U | option(call.config.limits) << 8U |
         (call.binds_only ? 8U : 0U) | (call.is_recorded ? 4U : 0U) |
         option(call.config.prefer_block));
    layouts_key(call.operands, word);
  };
}

using StoredKey = std::vector<std::uint64_t>;

template <class Key>
std::uint64_t hash_of(const Key& key) {
  Hasher hasher;
  key(hasher);
  return hasher.finish();
}

template <class Key>
StoredKey copy_of(const Key& key) {
  StoredKey words;
  key([&](std::uint64_t word) { words.push_back(word); });
  return words;
}

template <class Key>
bool equals(const StoredKey& stored, const Key& key) {
  const std::span<const std::uint64_t> words = stored;
  std::size_t count = 0;
  std::uint64_t differences = 0;
  key([&](std::uint64_t word) {
    if (count < words.size()) differences |= words[count] ^ word;
    ++count;
  });
  return differences == 0 && count == words.size();
}

}  // namespace lanewise::call
