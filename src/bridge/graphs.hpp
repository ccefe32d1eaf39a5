#pragma once

namespace lanewise::bridge {

/// What the compile backend asks of PyTorch to run a graph.
class Graphs {
 public:
  Graphs() = default;
  Graphs(const Graphs&) = delete;
  Graphs& operator=(const Graphs&) = delete;
  virtual ~Graphs() = default;
};

/// Those of the PyTorch which the bridge was built for. It is never destroyed.
Graphs& installed_graphs();

}  // namespace lanewise::bridge
