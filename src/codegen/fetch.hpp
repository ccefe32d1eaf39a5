#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

// A vendor's run-time compiler gives out each of its products by a pair of functions.
namespace lanewise::codegen {

/// Returns the compiler's result, which is 0 for success.
template <class Program>
int fetch(std::string& bytes, Program program, int (*size_of)(Program, std::size_t*),
          int (*get)(Program, char*)) {
  std::size_t size = 0;
  if (const int result = size_of(program, &size); result != 0) return result;
  bytes.resize(size);
  return get(program, bytes.data());
}

inline std::string without_terminator(std::string words) {
  while (words.ends_with('\0') || words.ends_with('\n')) words.pop_back();
  return words;
}

/// As much of a log as a message has room for. Empty if the compiler gives none.
template <class Program>
std::string fetch_log(Program program, int (*size_of)(Program, std::size_t*),
                      int (*get)(Program, char*)) {
  constexpr std::size_t kMostOfLog = 2000;
  std::string log;
  if (fetch(log, program, size_of, get) != 0) return "";
  return without_terminator(log.substr(0, std::min(log.find('\0'), kMostOfLog)));
}

}  // namespace lanewise::codegen
