// Engine pointers as JavaScript numbers, which represent a 48-bit address exactly.
#pragma once

#include <napi.h>

#include <cstdint>

namespace mjgym {

inline Napi::Value pointer_to_js(Napi::Env env, const void* pointer) {
  return Napi::Number::New(env, static_cast<double>(reinterpret_cast<std::uintptr_t>(pointer)));
}

template <typename Type>
Type* pointer_from_js(const Napi::Value& address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<Type*>(static_cast<std::uintptr_t>(address.As<Napi::Number>().Int64Value()));
}

}  // namespace mjgym
