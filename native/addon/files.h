#pragma once

#include "addon/addon.h"
#include "engine/spec.h"

namespace mjgym {

// `value` is an array of [name, Uint8Array].
inline VirtualFileSystem read_files(const Napi::Value& value) {
  VirtualFileSystem files;
  const auto list = value.As<Napi::Array>();
  for (uint32_t index = 0; index < list.Length(); ++index) {
    const auto pair = list.Get(index).As<Napi::Array>();
    files.add(pair.Get(0U).As<Napi::String>(), get_bytes(pair.Get(1U)));
  }
  return files;
}

}  // namespace mjgym
