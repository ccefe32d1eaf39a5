#include "takeover/draws/distributions.hpp"

#include <cmath>
#include <cstring>

#include "base/dtype.hpp"
#include "takeover/draws/box_muller.hpp"
#include "takeover/draws/vectorised.hpp"

namespace lanewise::takeover::draws {
namespace {

using std::size_t;
using std::uint32_t;
using std::uint64_t;
using Words = const uint32_t* __restrict;

template <class Item>
using Buffer = std::array<Item, kMostInBlock>;

/// A tensor over a user's buffer need not be aligned.
template <class Item>
void put(char* elements, size_t place, Item item) {
  std::memcpy(elements + place * sizeof item, &item, sizeof item);
}

template <class Item>
Item get(const void* elements, size_t place) {
  Item item;
  std::memcpy(&item, static_cast<const char*>(elements) + place * sizeof item, sizeof item);
  return item;
}

uint64_t wide_word(Words words, size_t place) {
  return uint64_t{words[2 * place]} << 32U | words[2 * place + 1];
}

/// In [0, 1), from the low 24 or 53 bits.
template <class Real>
Real unit_of(Words words, size_t place) {
  if constexpr (sizeof(Real) == 4) {
    return static_cast<float>(static_cast<std::int32_t>(words[place] & 0xffffffU)) * 0x1p-24F;
  } else {
    const uint64_t bits = std::rotl(get<uint64_t>(words, place), 32);
    return real_of<double>(bits >> 32U & 0x1fffffU) * 0x1p-21 +
           real_of<double>(bits & 0xffffffffU) * 0x1p-53;
  }
}

// These two round to the nearest, for a value that is in the dtype's range.

std::uint16_t bfloat16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<std::uint16_t>((bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U);
}

std::uint16_t float16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  // A sum with a power of two, 13 places higher, rounds off the bits that float16 lacks.
  const uint32_t power = std::max(bits & 0x7f800000U, 113U << 23U) + (13U << 23U);
  const uint32_t steps =
      std::bit_cast<uint32_t>(std::abs(value) + std::bit_cast<float>(power)) - power;
  return static_cast<std::uint16_t>((bits >> 16U & 0x8000U) + (power >> 13U) - (126U << 10U) +
                                    steps);
}

/// The bits of a value as an element of a float dtype.
template <DType kDType, class Real>
auto bits_in(Real value) {
  if constexpr (kDType == DType::Float16) {
    return float16_bits(value);
  } else if constexpr (kDType == DType::BFloat16) {
    return bfloat16_bits(value);
  } else {
    return std::bit_cast<BitsOf<Real>>(value);
  }
}

template <DType kDType>
using RealOf = std::conditional_t<kDType == DType::Float64, double, float>;

template <class Use>
void with_float_dtype(DType dtype, Use use) {
  switch (dtype) {
    case DType::Float16: return use.template operator()<DType::Float16>();
    case DType::BFloat16: return use.template operator()<DType::BFloat16>();
    case DType::Float32: return use.template operator()<DType::Float32>();
    default: return use.template operator()<DType::Float64>();
  }
}

template <class Use>
void with_item_of(DType dtype, Use use) {
  switch (itemsize(dtype)) {
    case 1: return use(std::uint8_t{});
    case 2: return use(std::uint16_t{});
    case 4: return use(uint32_t{});
    default: return use(uint64_t{});
  }
}

/// `limit` is the probability in units of 2 ** -53, rounded up.
template <class Item>
void toss(Words words, size_t count, char* __restrict elements, uint64_t limit, Item one) {
  const auto high = static_cast<uint32_t>(limit >> 32U);
  const auto low = static_cast<uint32_t>(limit);
  for (size_t i = 0; i < count; ++i) {
    const uint32_t difference =
        (words[2 * i] & 0x1fffffU) - high - (words[2 * i + 1] < low ? 1 : 0);
    const auto is_under = static_cast<Item>(static_cast<std::int32_t>(difference) >> 31);
    put(elements, i, static_cast<Item>(is_under & one));
  }
}

template <class Item, class Real>
void toss_each(Words words, size_t count, char* __restrict elements, const char* chances,
               Item one) {
  for (size_t i = 0; i < count; ++i)
    put(elements, i, unit_of<Real>(words, i) < get<Real>(chances, i) ? one : Item{0});
}

template <class Real>
bool are_chances(const void* chances, size_t count) {
  BitsOf<Real> invalid = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto bits = get<BitsOf<Real>>(chances, i);
    invalid |= bits << 1U != 0 && bits > std::bit_cast<BitsOf<Real>>(Real{1}) ? 1U : 0U;
  }
  return invalid == 0;
}

void convert_bernoulli(const bridge::Draw& draw, Block block) {
  uint64_t bits = 1;
  if (is_float(draw.dtype))
    with_float_dtype(draw.dtype, [&]<DType kDType> { bits = bits_in<kDType>(RealOf<kDType>{1}); });
  with_item_of(draw.dtype, [&]<class Item>(Item /*model*/) {
    const auto one = static_cast<Item>(bits);
    if (draw.chances == nullptr) {
      const auto limit = static_cast<uint64_t>(std::ceil(draw.first * 0x1p53));
      return vectorised<toss<Item>>(block.words, block.count, block.elements, limit, one);
    }
    const char* chances = static_cast<const char*>(draw.chances) +
                          block.first * static_cast<size_t>(itemsize(draw.chance_dtype));
    if (draw.chance_dtype == DType::Float32)
      return vectorised<toss_each<Item, float>>(block.words, block.count, block.elements, chances,
                                                one);
    vectorised<toss_each<Item, double>>(block.words, block.count, block.elements, chances, one);
  });
}

template <DType kDType, bool kFuses>
void spread(Words words, size_t count, char* __restrict elements, const Sampler* sampler) {
  using Real = RealOf<kDType>;
  const auto from = static_cast<Real>(sampler->draw.first);
  const auto to = static_cast<Real>(sampler->draw.second);
  using Item = decltype(bits_in<kDType>(from));
  const Item least = bits_in<kDType>(from);
  // All ones are a NaN, which no element equals. A zero equals either zero.
  const Item bound = sampler->habits.wraps ? bits_in<kDType>(to) : static_cast<Item>(-1);
  const auto compared =
      static_cast<Item>(static_cast<Item>(-1) >> (static_cast<Item>(bound << 1U) == 0 ? 1 : 0));
  for (size_t i = 0; i < count; ++i) {
    const Real unit = unit_of<Real>(words, i);
    const Item item =
        bits_in<kDType>(kFuses ? std::fma(unit, to - from, from) : unit * (to - from) + from);
    put(elements, i, static_cast<Item>((item ^ bound) & compared) == 0 ? least : item);
  }
}

template <DType kDType>
void make_normals(Words words, size_t count, char* __restrict elements, const Sampler* sampler) {
  using Real = RealOf<kDType>;
  constexpr size_t kHalf = kNormalBlock / 2;
  constexpr size_t kWordsInHalf = kHalf * sizeof(Real) / 4;
  const size_t pairs = count / 2;
  alignas(64) std::array<Buffer<uint32_t>, 2> halves;  // NOLINT(*-member-init)
  for (size_t i = 0; i < count / kHalf; ++i)
    std::memcpy(&halves[i % 2][i / 2 * kWordsInHalf], words + i * kWordsInHalf, 4 * kWordsInHalf);

  alignas(64) std::array<Real, kMostInBlock / 2> radii;   // NOLINT(*-member-init)
  alignas(64) std::array<Real, kMostInBlock / 2> angles;  // NOLINT(*-member-init)
  for (size_t i = 0; i < pairs; ++i)
    radii[i] = 2 * minus_log(1 - unit_of<Real>(halves[0].data(), i));
  take_roots(radii.data(), pairs);
  const auto find_angles = [&](auto circle) {
    for (size_t i = 0; i < pairs; ++i)
      angles[i] = static_cast<Real>(circle * unit_of<Real>(halves[1].data(), i));
  };
  if (sampler->habits.widens_angle) {
    find_angles(2 * std::numbers::pi);
  } else {
    find_angles(2 * std::numbers::pi_v<Real>);
  }

  const auto mean = static_cast<Real>(sampler->draw.first);
  const auto deviation = static_cast<Real>(sampler->draw.second);
  using Item = decltype(bits_in<kDType>(mean));
  alignas(64) std::array<std::array<Item, kMostInBlock / 2>, 2> normals;  // NOLINT(*-member-init)
  for (size_t i = 0; i < pairs; ++i) {
    const Turn<Real> turn = turn_of(angles[i]);
    normals[0][i] = bits_in<kDType>(radii[i] * turn.cosine * deviation + mean);
    normals[1][i] = bits_in<kDType>(radii[i] * turn.sine * deviation + mean);
  }
  constexpr size_t kBytes = kHalf * sizeof(Item);
  for (size_t i = 0; i < count / kHalf; ++i)
    std::memcpy(elements + i * kBytes, &normals[i % 2][i / 2 * kHalf], kBytes);
}

/// A product with the rounded inverse of the range gives the quotient, or one less.
void make_integers(Words words, size_t count, uint64_t* __restrict integers,
                   const Sampler* sampler) {
  const auto from = static_cast<uint64_t>(sampler->draw.from.value_or(0));
  if (sampler->words == 1) {
    const auto range = static_cast<uint32_t>(sampler->range);
    const uint32_t inverse = ~uint32_t{0} / range;
    for (size_t i = 0; i < count; ++i) {
      const uint32_t rest =
          words[i] - static_cast<uint32_t>(uint64_t{words[i]} * inverse >> 32U) * range;
      integers[i] = from + std::min(rest, rest - range);
    }
    return;
  }
  __extension__ using Product = unsigned __int128;
  const uint64_t range = sampler->range;
  const uint64_t inverse = ~uint64_t{0} / range;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t word = wide_word(words, i);
    const uint64_t rest = word - static_cast<uint64_t>(Product{word} * inverse >> 64U) * range;
    integers[i] = from + std::min(rest, rest - range);
  }
}

template <class Item>
void put_integers(const uint64_t* integers, size_t count, char* __restrict elements) {
  for (size_t i = 0; i < count; ++i) put(elements, i, static_cast<Item>(integers[i]));
}

/// The dtype holds each of the integers.
template <DType kDType>
void put_as_floats(const uint64_t* integers, size_t count, char* __restrict elements) {
  using Real = RealOf<kDType>;
  using Signed = std::make_signed_t<BitsOf<Real>>;
  for (size_t i = 0; i < count; ++i)
    put(elements, i, bits_in<kDType>(static_cast<Real>(static_cast<Signed>(integers[i]))));
}

void convert_integers(const Sampler& sampler, Block block) {
  alignas(64) Buffer<uint64_t> integers;  // NOLINT(*-member-init)
  vectorised<make_integers>(block.words, block.count, integers.data(), &sampler);
  const DType dtype = sampler.draw.dtype;
  if (is_float(dtype)) {
    return with_float_dtype(dtype, [&]<DType kDType> {
      vectorised<put_as_floats<kDType>>(integers.data(), block.count, block.elements);
    });
  }
  with_item_of(dtype, [&]<class Item>(Item /*model*/) {
    vectorised<put_integers<Item>>(integers.data(), block.count, block.elements);
  });
}

}  // namespace

void convert(const Sampler& sampler, Block block) {
  const bridge::Distribution distribution = sampler.draw.distribution;
  if (distribution == bridge::Distribution::Bernoulli)
    return convert_bernoulli(sampler.draw, block);
  if (distribution == bridge::Distribution::Integers) return convert_integers(sampler, block);
  with_float_dtype(sampler.draw.dtype, [&]<DType kDType> {
    if (distribution == bridge::Distribution::Normal)
      return vectorised<make_normals<kDType>>(block.words, block.count, block.elements, &sampler);
    if (sampler.habits.fuses)
      return vectorised<spread<kDType, true>>(block.words, block.count, block.elements, &sampler);
    vectorised<spread<kDType, false>>(block.words, block.count, block.elements, &sampler);
  });
}

bool has_valid_chances(const bridge::Draw& draw) {
  const auto count = static_cast<size_t>(draw.count);
  return draw.chance_dtype == DType::Float32 ? vectorised<are_chances<float>>(draw.chances, count)
                                             : vectorised<are_chances<double>>(draw.chances, count);
}

}  // namespace lanewise::takeover::draws
