#include "bridge/graphs.hpp"

namespace lanewise::bridge {

Graphs& installed_graphs() {
  static auto* const graphs = new Graphs;
  return *graphs;
}

}  // namespace lanewise::bridge
