#include "graph/fuse.hpp"

#include "graph/overlaps.hpp"

namespace lanewise::graph {

void fuse(Graph& graph) {
  copy_overlapped_inputs(graph);
}

}  // namespace lanewise::graph
