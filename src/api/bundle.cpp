#include "lanewise/bundle.hpp"

#include "engine/supply.hpp"

namespace lanewise {

void load_bundle(const std::string& path) {
  engine::add_bundle(path);
}

}  // namespace lanewise
