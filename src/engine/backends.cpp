#include "engine/backends.hpp"

#include "base/error.hpp"
#include "binder/cpu/entries.hpp"
#include "runtime/cpu/device.hpp"

namespace lanewise::engine {
namespace {

struct Row {
  std::string_view name;
  /// Null if Lanewise cannot run on it.
  Backend (*open)();
};

constexpr std::array<Row, 3> kBackends{{
    {"cpu",
     [] {
       return Backend{runtime::cpu::device(), binder::cpu::entries()};
     }},
    {"cuda", nullptr},
    {"ascend", nullptr},
}};

}  // namespace

std::vector<std::string_view> backend_names() {
  std::vector<std::string_view> names;
  names.reserve(kBackends.size());
  for (const Row& row : kBackends) names.push_back(row.name);
  return names;
}

Backend find_backend(std::string_view name) {
  std::string known;
  for (const Row& row : kBackends) {
    if (row.name == name && row.open != nullptr) return row.open();
    if (row.name == name) refuse(ErrorKind::Runtime, "Lanewise has no back end for '{}'", name);
    known += text(known.empty() ? "'{}'" : ", '{}'", row.name);
  }
  refuse(ErrorKind::Value, "the device is '{}'; expected one of {}", name, known);
}

}  // namespace lanewise::engine
