#include "lanewise/bundle.hpp"

#include "backends/bundles.hpp"

namespace lanewise {

void load_bundle(const std::string& path) {
  backends::add_bundle(path);
}

}  // namespace lanewise
