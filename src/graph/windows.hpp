#pragma once

#include "graph/strips.hpp"
#include "graph/sweeps.hpp"

// A temporary that is born and dies within a sweep need not be stored whole. Each thread keeps only
// the rows that its band needs, in a window that slides over the temporary and stays in the cache.
namespace lanewise::graph {

/// A strip, with the place of its part in a sweep and that part's lag.
struct SweptStrip {
  Strip strip;
  std::size_t part;
  std::int64_t lag;
};

/// All the strips of one buffer in a sweep, in the order of their parts.
using BufferUse = std::vector<SweptStrip>;

/// Whether all parts go through the buffer at one pace, and those that write it write the same rows
/// in each band.
bool fits_window(const BufferUse& use);

/// For a sweep that has its bands, and temporaries that each fit a window. Windows that no part
/// needs at once share their memory.
void add_windows(Sweep& sweep, std::vector<const BufferUse*> temporaries);

}  // namespace lanewise::graph
