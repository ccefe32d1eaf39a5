#pragma once

#include "lanewise/error.hpp"
#include "lanewise/ops.hpp"
#include "lanewise/pointwise.hpp"
#include "lanewise/stats.hpp"
