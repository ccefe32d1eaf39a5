#include "python/lazy/known_calls.hpp"

#include "base/hash.hpp"
#include "python/arrays/numpy_api.hpp"

namespace lanewise::python::lazy {
namespace {

using numpy::fields_of;

/// A key's words for the operands that are no arrays. The numbers of forms come after them.
enum : FormId { kFloatWord = kUnknownForm + 1, kIntegerWord, kFirstForm };

struct KnownForm {
  static constexpr int kMostRank = 6;
  /// The dtype and the rank, then each size and stride.
  std::array<std::int64_t, 1 + 2 * kMostRank> words;
  FormId id;
};
struct KeyedCall {
  CallKey key;
  KnownCall known;
};

/// A cache with a few places for each hash, so that a loop's entries seldom displace each other.
template <class Item, std::size_t kSets>
class Sets {
 public:
  Item* find(std::uint64_t hash, const auto& matches) {
    auto& set = sets_[hash % kSets];
    auto* found = std::ranges::find_if(set, matches);
    return found != set.end() ? &*found : nullptr;
  }

  /// The newest comes first, and the oldest is dropped.
  Item& add(std::uint64_t hash, Item item) {
    auto& set = sets_[hash % kSets];
    for (Item& place : set) std::swap(place, item);
    return set.front();
  }

 private:
  std::array<std::array<Item, 4>, kSets> sets_{};
};

// A form that was dropped gets a new number when it comes back, which costs only a miss. The calls
// are never destroyed, since they hold objects.
constinit Sets<KnownForm, 256> known_forms;
constinit FormId next_form = kFirstForm;
auto& known_calls = *new Sets<KeyedCall, 1024>;

FormId number_form(PyObject* array) {
  const PyArrayObject_fields& fields = fields_of(array);
  if (fields.nd > KnownForm::kMostRank) return kUnknownForm;
  const auto visit = [&](auto&& word) {
    word(std::int64_t{fields.descr->type_num} << 8U | fields.nd);
    for (int dim = 0; dim < fields.nd; ++dim) {
      word(fields.dimensions[dim]);
      word(fields.strides[dim]);
    }
  };
  Hasher hasher;
  visit([&](std::int64_t word) { hasher(static_cast<std::uint64_t>(word)); });
  const auto matches = [&](const KnownForm& known) {
    std::int64_t differences = known.id == kUnknownForm ? 1 : 0;
    visit([&, stored = known.words.begin()](std::int64_t word) mutable {
      differences |= *stored++ ^ word;
    });
    return differences == 0;
  };
  if (const KnownForm* known = known_forms.find(hasher.finish(), matches)) return known->id;
  KnownForm& added = known_forms.add(hasher.finish(), {{}, next_form++});
  visit([stored = added.words.begin()](std::int64_t word) mutable { *stored++ = word; });
  return added.id;
}

/// kUnknownForm for an operand that has none.
FormId word_of(PyObject* operand) {
  if (LazyArray* lazy = as_lazy(operand)) {
    if (lazy->form == kUnknownForm) lazy->form = number_form(lazy->real);
    return lazy->form;
  }
  if (PyFloat_CheckExact(operand)) return kFloatWord;
  if (!PyLong_CheckExact(operand)) return kUnknownForm;
  int overflow = 0;
  PyLong_AsLongLongAndOverflow(operand, &overflow);
  return overflow == 0 ? kIntegerWord : kUnknownForm;
}

}  // namespace

CallKey::CallKey(const ops::Formula& formula, std::span<PyObject* const> inputs, PyObject* out,
                 int threads) {
  if (inputs.size() > 3) return;
  Hasher hasher;
  const auto put = [&](std::size_t place, std::uint64_t word) {
    hasher(words_[place] = word);
    return word != kUnknownForm;
  };
  put(0, formula.id);
  put(1, std::uint64_t{call::last_record.load(std::memory_order_relaxed)} << 32U |
             static_cast<std::uint64_t>(threads));
  if (out != nullptr && !put(2, word_of(out))) return;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!put(3 + i, word_of(inputs[i]))) return;
  }
  hash_ = hasher.finish() | std::uint64_t{1} << 63U;
}

bool CallKey::operator==(const CallKey& other) const {
  // Word by word: a wider load would wait for the stores that have just written the key.
  return hash_ == other.hash_ && std::ranges::equal(words_, other.words_, std::equal_to());
}

const KnownCall* find_known_call(const CallKey& key) {
  if (!key.is_valid()) return nullptr;
  const KeyedCall* entry =
      known_calls.find(key.hash(), [&](const KeyedCall& each) { return each.key == key; });
  return entry != nullptr ? &entry->known : nullptr;
}

void remember_call(const CallKey& key, KnownCall known, LazyArray* result) {
  if (result != nullptr) {
    known.result_form = word_of(&result->base);
    known.result_model = array_like(result->real, fields_of(result->real).data, nullptr);
  }
  known_calls.add(key.hash(), {key, std::move(known)});
}

}  // namespace lanewise::python::lazy
