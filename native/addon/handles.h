#pragma once

#include <napi.h>

#include <cstdint>
#include <memory>
#include <typeinfo>
#include <unordered_map>

#include "engine/error.h"
#include "engine/resource.h"

namespace mjgym {

// Maps integer handles to native objects, each kept until it is released or its JavaScript owner is
// collected. Finalizers never run inside a synchronous loop, so add() sweeps the entries whose owners were
// collected.
class Handles {
 public:
  explicit Handles(Napi::Env env) : env_(env) {}

  // `bytes` is the resource's native memory, which is reported to V8 to schedule garbage collection.
  int add(std::shared_ptr<Resource> resource, const Napi::Object& owner, size_t bytes);

  // No-op if `handle` is already released.
  void release(int handle);

  // Throws if `handle` is released or refers to another type.
  template <typename Type>
  [[nodiscard]] std::shared_ptr<Type> get(int handle) const {
    const std::shared_ptr<Resource>& resource = find(handle);
    return {resource, &prepare_as<Type>(*resource)};
  }

  // Like get() without its two atomic operations. The reference is valid until JavaScript runs.
  template <typename Type>
  [[nodiscard]] Type& borrow(int handle) const {
    return prepare_as<Type>(*find(handle));
  }

  void clear() { entries_.clear(); }

 private:
  struct Entry {
    std::shared_ptr<Resource> resource;
    Napi::ObjectReference owner;  // weak reference
    std::int64_t bytes;
  };

  [[nodiscard]] const std::shared_ptr<Resource>& find(int handle) const;

  template <typename Type>
  static Type& prepare_as(Resource& resource) {
    resource.prepare();
    // Comparing typeids is faster than dynamic_cast, and usually matches.
    return typeid(resource) == typeid(Type) ? static_cast<Type&>(resource) : dynamic_cast<Type&>(resource);
  }

  void sweep();

  Napi::Env env_;
  std::unordered_map<int, Entry> entries_;
  int last_handle_ = 0;
  size_t bytes_since_sweep_ = 0;
};

}  // namespace mjgym
