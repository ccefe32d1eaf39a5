#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <unordered_map>

#include "base/fork.hpp"

namespace lanewise {

/// Weights are rough bytes. Each entry is given at least this weight, which bounds their number
/// too.
inline constexpr std::size_t kLeastWeight = std::size_t{16} << 10U;

/// A thread-safe cache of immutable values, each of which holds its own key. When their weights
/// pass the budget, the least recently used go, but never the newest. A value lives on while a
/// caller holds it.
template <class Value>
class LruCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  LruCache(Lock lock, std::size_t budget) : mutex_(mutex(lock)), budget_(budget) {}

  /// Allocates nothing. `matches` says whether a value has the wanted key.
  template <class Matches>
  Pointer find(std::uint64_t hash, const Matches& matches) {
    const std::lock_guard lock(mutex_);
    return find_locked(hash, matches);
  }

  /// Returns the value that is then cached, which is another if a thread got there first.
  template <class Matches>
  Pointer insert(std::uint64_t hash, const Matches& matches, Pointer value, std::size_t weight) {
    Order evicted;  // Destroyed after the lock is released.
    const std::lock_guard lock(mutex_);
    if (Pointer earlier = find_locked(hash, matches)) return earlier;
    Order added{{value, hash, weight}};
    index_.emplace(hash, added.begin());
    order_.splice(order_.begin(), added);
    for (weight_ += weight; weight_ > budget_ && order_.size() > 1;) {
      const auto oldest = std::prev(order_.end());
      auto place = index_.equal_range(oldest->hash).first;
      while (place->second != oldest) ++place;
      index_.erase(place);
      weight_ -= oldest->weight;
      evicted.splice(evicted.end(), order_, oldest);
    }
    return value;
  }

  std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return order_.size();
  }

 private:
  struct Entry {
    Pointer value;
    std::uint64_t hash;
    std::size_t weight;
  };
  using Order = std::list<Entry>;

  template <class Matches>
  Pointer find_locked(std::uint64_t hash, const Matches& matches) {
    // A loop often asks for the same one again.
    if (!order_.empty() && order_.front().hash == hash && matches(*order_.front().value))
      return order_.front().value;
    for (auto [place, end] = index_.equal_range(hash); place != end; ++place) {
      if (!matches(*place->second->value)) continue;
      order_.splice(order_.begin(), order_, place->second);
      return place->second->value;
    }
    return nullptr;
  }

  std::mutex& mutex_;
  std::size_t budget_;
  std::size_t weight_ = 0;
  /// The most recently used first.
  Order order_;
  std::unordered_multimap<std::uint64_t, typename Order::iterator> index_;
};

}  // namespace lanewise
