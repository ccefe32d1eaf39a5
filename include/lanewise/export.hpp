#pragma once

/// Marks what the shared library exports. Everything else in it, LLVM included, is hidden.
#define LANEWISE_API __attribute__((visibility("default")))
