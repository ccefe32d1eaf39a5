#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <memory>
#include <span>

#include "call/deferred.hpp"
#include "python/lazy/memory.hpp"

// Recent calls on stand-ins and Python's numbers. A stand-in knows the number of its form, so a
// call is found by one word for each operand, whatever its rank. Used under the GIL.
namespace lanewise::python::lazy {

/// All that `call::check` depends on. It is not valid for a call that has other operands, or many.
class CallKey {
 public:
  CallKey() = default;
  CallKey(const ops::Formula& formula, std::span<PyObject* const> inputs, PyObject* out,
          int threads);

  bool is_valid() const { return hash_ != 0; }
  std::uint64_t hash() const { return hash_; }
  bool operator==(const CallKey& other) const;

 private:
  /// The formula, the settings, the output, and up to three inputs.
  std::array<std::uint64_t, 6> words_{};
  std::uint64_t hash_ = 0;
};

/// A call that passed every check that depends on no value and no address.
struct KnownCall {
  std::shared_ptr<const call::CheckedCall> call;
  /// Of the broadcast operands.
  double size = 0;
  /// Of its one result, if that is a new array.
  FormId result_form = kUnknownForm;
  /// An ndarray like that result, which has no memory.
  nanobind::object result_model{};
};

/// Null if there is none. It is valid until Python code runs.
const KnownCall* find_known_call(const CallKey& key);
/// `result` is the stand-in that the call has just made, or null if it had `out`.
void remember_call(const CallKey& key, KnownCall known, LazyArray* result);

}  // namespace lanewise::python::lazy
