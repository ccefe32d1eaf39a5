#pragma once

#include <c10/core/StorageImpl.h>

// A storage frees its memory when it moves, as `resize_` and `share_memory_` make it do, whoever
// holds the storage. These give that memory a second owner. Both need the GIL.
namespace lanewise::bridge {

/// Keeps the storage's present memory alive, until `unshare_memory` is given what this returns.
/// Null for memory that PyTorch recognises by its deleter, which therefore has to stay: a device's,
/// and pinned, mapped or copy-on-write memory. `pooled` is the deleter of Lanewise's own.
void* share_memory(c10::StorageImpl& storage, c10::DeleterFnPtr pooled);
void unshare_memory(c10::StorageImpl& storage, void* share);

}  // namespace lanewise::bridge
