#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include "backends/cpu/rows/folds.hpp"

// The loops of the folds, for vectors of any width. Each is inlined into a function that is
// compiled for one instruction set, so no vector is ever passed in a call.
#pragma GCC diagnostic ignored "-Wpsabi"
// NOLINTBEGIN(*-avoid-c-arrays): std::array drops the attribute of a vector.
namespace lanewise::backends::cpu::folding {

using Count = std::int64_t;

template <class Item, Count kBytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Item Type __attribute__((vector_size(std::size_t{kBytes})));
};
template <class Item, Count kBytes>
using Vector = typename VectorOf<Item, kBytes>::Type;

template <class Value>
[[gnu::always_inline]] inline Value load(const char* from) {
  Value value{};
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class Value>
[[gnu::always_inline]] inline void store(char* to, const Value& value) {
  std::memcpy(to, &value, sizeof value);
}

inline constexpr Count kAheadBytes = 2048;

template <Count kBytes>
[[gnu::always_inline]] inline void prefetch(const char* from) {
#pragma GCC unroll 16
  for (Count at = 0; at < kBytes; at += 64) __builtin_prefetch(from + at);
}

// A rule says how to `lift` an element, how to `combine` two values, and how to `drop` the result
// back to an element.

template <class Number, bool kMultiplies>
struct Arithmetic {
  using Item = Number;
  static constexpr Item kIdentity = kMultiplies ? 1 : 0;

  template <class V>
  [[gnu::always_inline]] static V lift(const V& x, Item /*flip*/) {
    return x;
  }
  template <class V>
  [[gnu::always_inline]] static V combine(const V& a, const V& b) {
    return kMultiplies ? a * b : a + b;
  }
  /// So that it makes no difference whether a sum of -0 was padded with 0.
  template <class V>
  [[gnu::always_inline]] static V drop(const V& x, Item /*flip*/) {
    return kMultiplies ? x : x + kIdentity;
  }
};

/// Compares keys, which are signed integers. A float's key runs from the least integer for minus
/// infinity up to the NaNs of both signs.
template <class Integer, bool kIsFloat>
struct Greatest {
  using Item = Integer;
  using Unsigned = std::make_unsigned_t<Item>;
  static constexpr Item kIdentity = std::numeric_limits<Item>::min();
  static constexpr Item kMost = std::numeric_limits<Item>::max();
  static constexpr Item kNans = kIsFloat ? (Item{1} << (sizeof(Item) == 8 ? 52 : 23)) - 1 : 0;

  template <class V>
  [[gnu::always_inline]] static V lift(const V& x, Item flip) {
    if constexpr (kIsFloat) return wrapping_add(mirror(x ^ flip), -kNans);
    return x ^ flip;
  }
  template <class V>
  [[gnu::always_inline]] static V combine(const V& a, const V& b) {
    return a > b ? a : b;
  }
  template <class V>
  [[gnu::always_inline]] static V drop(const V& key, Item flip) {
    if constexpr (kIsFloat) return mirror(wrapping_add(key, kNans)) ^ flip;
    return key ^ flip;
  }
  /// Makes the keys of the two zeros equal, and those of all NaNs.
  template <class V>
  [[gnu::always_inline]] static V level(const V& key) {
    if constexpr (kIsFloat) {
      const V first_nan = V{} + (kMost - 2 * kNans + 1);
      const V capped = key < first_nan ? key : first_nan;
      return capped == -kNans - 1 ? V{} - kNans : capped;
    }
    return key;
  }

 private:
  template <class V>
  [[gnu::always_inline]] static V mirror(const V& x) {
    return x ^ (x >> (8 * sizeof(Item) - 1) & kMost);
  }
  template <class V>
  [[gnu::always_inline]] static V wrapping_add(const V& x, Item amount) {
    using U = Vector<Unsigned, Count{sizeof(V)}>;
    return reinterpret_cast<V>(reinterpret_cast<U>(x) + static_cast<Unsigned>(amount));
  }
};

/// The two halves of `work`, which the levels of a tree write in turn.
class Levels {
 public:
  Levels(char* work, Count elements, Count size)
      : next_(work), other_(work + Folder::work_bytes(elements, size) / 2) {}

  char* next() {
    std::swap(next_, other_);
    return other_;
  }

 private:
  char* next_;
  char* other_;
};

// Across rows: each lane is a row.

inline constexpr Count kFan = 8;
/// In bytes.
inline constexpr Count kLeastVector = 16;

/// Folds `count` positions. The last vector backs up over the one before.
template <class Rule, Count kBytes, bool kIsFull>
[[gnu::always_inline]] inline void fold_fan(const char* from, Count pitch, Count count, Count bytes,
                                            typename Rule::Item flip, char* to) {
  using Item = typename Rule::Item;
  using V = std::conditional_t<kBytes == sizeof(Item) && std::is_floating_point_v<Item>, Item,
                               Vector<Item, kBytes>>;
  for (Count next = 0; next < bytes; next += kBytes) {
    const Count at = std::min(next, bytes - kBytes);
    V values[kFan];
#pragma GCC unroll 8
    for (Count i = 0; i < kFan; ++i) {
      values[i] = kIsFull || i < count ? Rule::lift(load<V>(from + i * pitch + at), flip)
                                       : V{} + Rule::kIdentity;
    }
    const V low =
        Rule::combine(Rule::combine(values[0], values[1]), Rule::combine(values[2], values[3]));
    const V high =
        Rule::combine(Rule::combine(values[4], values[5]), Rule::combine(values[6], values[7]));
    store(to + at, Rule::drop(Rule::combine(low, high), flip));
  }
}

template <class Rule, Count kBytes>
struct Across {
  using Item = typename Rule::Item;

  [[gnu::always_inline]] static void run(const FoldBlock& block, std::uint64_t flip, char* states,
                                         char* work) {
    const Count bytes = block.rows * Count{sizeof(Item)};
    Levels levels(work, block.rows * block.length, sizeof(Item));
    const auto mask = static_cast<Item>(flip);
    const char* from = block.data;
    Count pitch = block.pitch;
    // A core's own prefetcher follows longer runs.
    bool prefetches = block.is_far && pitch == bytes && bytes < kAheadBytes / 2;
    for (Count length = block.length; from != states; length = (length + kFan - 1) / kFan) {
      char* const level = length <= kFan ? states : levels.next();
      char* to = level;
      Count left = length;
      if constexpr (kBytes < kLeastVector) {
        // Runs that are too narrow for a vector fill it with the start of the next runs.
        const Count spare = pitch == bytes ? (kLeastVector - 1) / bytes : length;
        for (; left >= kFan + spare; left -= kFan, from += kFan * pitch, to += bytes)
          fold_fan<Rule, kLeastVector, true>(from, pitch, kFan, kLeastVector, mask, to);
      }
      for (; left >= kFan; left -= kFan, from += kFan * pitch, to += bytes) {
        if (prefetches) {
          for (Count at = 0; at < kFan * bytes; at += 64) prefetch<1>(from + at + 2 * kAheadBytes);
        }
        fold_fan<Rule, kBytes, true>(from, pitch, kFan, bytes, mask, to);
      }
      if (left != 0) fold_fan<Rule, kBytes, false>(from, pitch, left, bytes, mask, to);
      from = level;
      pitch = bytes;
      prefetches = false;
    }
  }
};

// Along rows: a vector holds neighbours in one row.

/// Of each `kSpan` lanes, the even runs of `kRun` lanes from `a` and then from `b`, or the odd
/// runs.
template <std::size_t kRun, std::size_t kSpan, std::size_t kOdd, class V, std::size_t... kLane>
[[gnu::always_inline]] inline V alternate(const V& a, const V& b,
                                          std::index_sequence<kLane...> /*lanes*/) {
  constexpr auto kSource = [](std::size_t lane) {
    const std::size_t place = lane % (kSpan / 2);
    return (lane % kSpan < kSpan / 2 ? 0 : sizeof...(kLane)) + lane / kSpan * kSpan +
           (place / kRun * 2 + kOdd) * kRun + place % kRun;
  };
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, kSource(kLane)...);
#else  // GCC 11
  return __builtin_shuffle(a, b, decltype(a < b){kSource(kLane)...});
#endif
}

/// The pairwise tree, for elements of four bytes or more. Its loops read whole vectors, so a row's
/// last may reach past its end, and they write up to a vector past their last result.
template <class Rule, Count kBytes>
class InPairs {
 public:
  using Item = typename Rule::Item;
  static constexpr Count kSize = sizeof(Item);
  static constexpr Count kLanes = kBytes / kSize;
  /// In elements.
  static constexpr Count kLongestShortRow = 16 * kLanes;

  /// For rows of this length. Whole vectors, so that the next level's loads each find one store.
  static constexpr Count level_pitch(Count length) {
    return length <= kLanes ? kSize : (length + kLanes * kLanes - 1) / (kLanes * kLanes) * kBytes;
  }

  /// Folds each vector of each row to one element, and writes those `level_pitch` apart.
  struct OneLevel {
    [[gnu::always_inline]] static void run(const FoldBlock& given, std::uint64_t flip, char* first,
                                           char* /*work*/) {
      const FoldBlock block = given;
      const auto mask = static_cast<Item>(flip);
      const Count groups = block.length / (kLanes * kLanes);
      const Count rest = block.length % (kLanes * kLanes);
      const Count last = (rest + kLanes - 1) / kLanes - 1;
      for (Count row = 0; row < block.rows; ++row) {
        const char* from = block.data + row * block.pitch;
        char* level = first + row * level_pitch(block.length);
        for (Count i = 0; i < groups; ++i, from += kLanes * kBytes, level += kBytes) {
          if (block.is_far) prefetch<kLanes * kBytes>(from + kAheadBytes);
          const char* next = from;
          store(level, Rule::drop(fold<kLanes>(Whole{next, kBytes, mask}), mask));
        }
        if (rest == 0) continue;
        Places places = lane_numbers() - static_cast<Place>(rest);
        store(level,
              Rule::drop(fold<kLanes>(Rest{from, from + last * kBytes, places, mask}), mask));
      }
    }
  };

  /// Takes as many rows at a time as there are lanes, so the upper levels of their trees need no
  /// shuffle. There are at least so many rows, and the last group backs up over the one before.
  struct ShortRows {
    [[gnu::always_inline]] static void run(const FoldBlock& given, std::uint64_t flip, char* states,
                                           char* /*work*/) {
      const FoldBlock block = given;
      const auto mask = static_cast<Item>(flip);
      const Count whole = block.length / kLanes;
      const Count count = (block.length + kLanes - 1) / kLanes;
      const Places is_inside = lane_numbers() < static_cast<Place>(block.length % kLanes);
      for (Count next = 0; next < block.rows; next += kLanes) {
        const Count row = std::min(next, block.rows - kLanes);
        const char* first = block.data + row * block.pitch;
        // The subtrees that wait for their siblings, as the digits of a binary counter do.
        V waiting[5];
        V* top = waiting;
        V value{};
        for (Count i = 0; i < count; ++i) {
          if (block.is_far)
            prefetch<kLanes * kBytes>(first + kLanes * (block.pitch + i * kBytes) + kAheadBytes);
          const char* from = first + i * kBytes;
          const Whole vectors{from, block.pitch, mask};
          value = i < whole ? fold<kLanes>(vectors) : fold<kLanes>(Cut{vectors, is_inside});
          for (Count digits = i; digits % 2 != 0; digits /= 2) value = Rule::combine(*--top, value);
          *top++ = value;
        }
        for (--top; top != waiting;) value = Rule::combine(*--top, value);
        store(states + row * kSize, Rule::drop(value, mask));
      }
    }
  };

 private:
  using V = Vector<Item, kBytes>;
  using Place = std::conditional_t<kSize == 4, std::int32_t, std::int64_t>;
  using Places = Vector<Place, kBytes>;

  [[gnu::always_inline]] static Places lane_numbers() {
    Places lanes{};
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) lanes[i] = i;
    return lanes;
  }

  // Each of these three gives the next vector of keys at each call.

  struct Whole {
    const char*& from;
    Count pitch;
    Item flip;

    [[gnu::always_inline]] V operator()() const {
      V keys = Rule::lift(load<V>(from), flip);
      from += pitch;
      // Or GCC keeps an offset for each vector, and runs out of registers.
      if (__builtin_constant_p(pitch) == 0) asm("" : "+r"(from));
      return keys;
    }
  };

  struct Cut {
    const Whole& whole;
    const Places& is_inside;

    [[gnu::always_inline]] V operator()() const {
      const V keys = whole();
      return is_inside ? keys : V{} + Rule::kIdentity;
    }
  };

  /// The end of a row, and then the identity. `places` count from that end.
  struct Rest {
    const char*& from;
    const char* last;
    Places& places;
    Item flip;

    [[gnu::always_inline]] V operator()() const {
      const V keys = Rule::lift(load<V>(std::min(from, last)), flip);
      const V inside = places < 0 ? keys : V{} + Rule::kIdentity;
      from += kBytes;
      places += Place{kLanes};
      return inside;
    }
  };

  /// With `kCount` equal to the lanes, lane `i` is the fold of vector `i`. The first levels stay
  /// within 16 bytes, where shuffles are cheapest.
  template <Count kCount>
  [[gnu::always_inline]] static V fold(const auto& next) {
    if constexpr (kCount == 1) {
      return next();
    } else {
      constexpr std::size_t kNear = 16 / kSize;
      constexpr std::size_t kRun = kCount <= Count{kNear} ? 1 : kNear;
      constexpr std::size_t kSpan = kCount <= Count{kNear} ? kNear : kLanes;
      const V a = fold<kCount / 2>(next);
      const V b = fold<kCount / 2>(next);
      constexpr auto kEach = std::make_index_sequence<std::size_t{kLanes}>{};
      return Rule::combine(alternate<kRun, kSpan, 0>(a, b, kEach),
                           alternate<kRun, kSpan, 1>(a, b, kEach));
    }
  }
};

/// The greatest lane, as a vector of one.
template <class Rule, class V>
[[gnu::always_inline]] inline auto greatest_lane(const V& keys) {
  if constexpr (sizeof(V) == sizeof(typename Rule::Item)) {
    return keys;
  } else {
    using Half = Vector<typename Rule::Item, Count{sizeof(V)} / 2>;
    const auto* halves = reinterpret_cast<const char*>(&keys);
    return greatest_lane<Rule>(
        Rule::combine(load<Half>(halves), load<Half>(halves + sizeof(Half))));
  }
}

/// The greatest key in each lane, of the bytes in [first, end). A last vector backs up.
template <class Rule, class V>
[[gnu::always_inline]] inline V greatest_keys(const char* row, Count first, Count end,
                                              typename Rule::Item flip) {
  constexpr Count kBytes = sizeof(V);
  V best = Rule::lift(load<V>(row + end - kBytes), flip);
  Count at = first;
  for (; at + 4 * kBytes <= end; at += 4 * kBytes) {
    prefetch<4 * kBytes>(row + at + kAheadBytes);
    V keys[4];
#pragma GCC unroll 4
    for (Count i = 0; i < 4; ++i) keys[i] = Rule::lift(load<V>(row + at + i * kBytes), flip);
    best = Rule::combine(
        best, Rule::combine(Rule::combine(keys[0], keys[1]), Rule::combine(keys[2], keys[3])));
  }
  for (; at < end - kBytes; at += kBytes)
    best = Rule::combine(best, Rule::lift(load<V>(row + at), flip));
  return best;
}

template <class Rule, Count kBytes>
struct AlongGreatest {
  using Item = typename Rule::Item;

  [[gnu::always_inline]] static void run(const FoldBlock& given, std::uint64_t flip, char* states,
                                         char* /*work*/) {
    const FoldBlock block = given;
    const auto mask = static_cast<Item>(flip);
    for (Count row = 0; row < block.rows; ++row) {
      const auto keys = greatest_keys<Rule, Vector<Item, kBytes>>(
          block.data + row * block.pitch, 0, block.length * Count{sizeof(Item)}, mask);
      store(states + row * Count{sizeof(Item)}, Rule::drop(greatest_lane<Rule>(keys), mask));
    }
  }
};

// Positions of extremes.

struct Leader {
  std::int64_t key;
  std::int64_t position;
};

/// Finds the first group of vectors that has the greatest key, and then searches that group.
template <class Rule, Count kBytes>
struct AlongLeader {
  using Item = typename Rule::Item;
  using V = Vector<Item, kBytes>;
  static constexpr Count kSize = sizeof(Item);
  static constexpr Count kGroup = 8 * kBytes;

  /// The least of `places` among the lanes in which `keys` has `best`.
  [[gnu::always_inline]] static Count first_with(Item best, const V& keys, const V& places) {
    return -greatest_lane<Rule>(keys == best ? -places : V{} + Rule::kIdentity)[0];
  }

  [[gnu::always_inline]] static void run(const FoldBlock& given, std::uint64_t flip, char* states,
                                         char* /*work*/) {
    const FoldBlock block = given;
    const auto mask = static_cast<Item>(flip);
    const Count bytes = block.length * kSize;
    V lane{};
    for (int i = 0; i < kBytes / kSize; ++i) lane[i] = static_cast<Item>(i);
    for (Count row = 0; row < block.rows; ++row) {
      const char* from = block.data + row * block.pitch;
      V keys = V{} + Rule::kIdentity;
      V places{};
      Count first = 0;
      if (bytes > kGroup) {
        for (Count at = 0; at < bytes; at += kGroup) {
          const V found =
              Rule::level(greatest_keys<Rule, V>(from, at, std::min(at + kGroup, bytes), mask));
          places = found > keys ? V{} + static_cast<Item>(at) : places;
          keys = Rule::combine(found, keys);
        }
        first = first_with(greatest_lane<Rule>(keys)[0], keys, places);
      }
      keys = V{} + Rule::kIdentity;
      places = lane + static_cast<Item>(std::min(first, bytes - kBytes) / kSize);
      for (Count next = first; next < std::min(first + kGroup, bytes); next += kBytes) {
        const Count at = std::min(next, bytes - kBytes);
        const V found = Rule::level(Rule::lift(load<V>(from + at), mask));
        places = found > keys ? lane + static_cast<Item>(at / kSize) : places;
        keys = Rule::combine(found, keys);
      }
      const Item best = greatest_lane<Rule>(keys)[0];
      store(states + row * Count{sizeof(Leader)},
            Leader{best, block.position + first_with(best, keys, places)});
    }
  }
};

template <class Rule, Count kBytes>
struct AcrossLeader {
  using Item = typename Rule::Item;
  using V = Vector<Item, kBytes>;
  static constexpr Count kSize = sizeof(Item);

  [[gnu::always_inline]] static void run(const FoldBlock& given, std::uint64_t flip, char* states,
                                         char* /*work*/) {
    const FoldBlock block = given;
    const Count bytes = block.rows * kSize;
    for (Count next = 0; next < bytes; next += kBytes) {
      const Count at = std::min(next, bytes - kBytes);
      V keys = V{} + Rule::kIdentity;
      V places{};
      V place{};
      for (Count i = 0; i < block.length; ++i, place += 1) {
        // The runs are more than a core's own prefetcher follows.
        prefetch<1>(block.data + i * block.pitch + at + 256);
        const V found = Rule::level(
            Rule::lift(load<V>(block.data + i * block.pitch + at), static_cast<Item>(flip)));
        places = found > keys ? place : places;
        keys = Rule::combine(found, keys);
      }
      for (int i = 0; i < kBytes / kSize; ++i) {
        store(states + (at / kSize + i) * Count{sizeof(Leader)},
              Leader{keys[i], block.position + places[i]});
      }
    }
  }
};

}  // namespace lanewise::backends::cpu::folding
// NOLINTEND(*-avoid-c-arrays)
