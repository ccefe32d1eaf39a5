#pragma once

#include "lanewise/bundle.hpp"
#include "lanewise/error.hpp"
#include "lanewise/fuse.hpp"
#include "lanewise/ops.hpp"
#include "lanewise/pointwise.hpp"
#include "lanewise/program.hpp"
#include "lanewise/reductions.hpp"
#include "lanewise/stats.hpp"
#include "lanewise/stream.hpp"
#include "lanewise/trace.hpp"
