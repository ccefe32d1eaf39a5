#include "base/error.hpp"

#include <cstdio>

namespace lanewise {

void complain(const std::string& message) {
  std::fprintf(stderr, "lanewise: %s\n", message.c_str());
}

}  // namespace lanewise
