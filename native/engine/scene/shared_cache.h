#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace mjgym::scene {

// The raw bytes of the key's values. Unlike floats, bytes are totally ordered even if a value is NaN.
using Key = std::string;

template <class... Values>
Key make_key(const Values&... values) {
  Key key;
  (key.append(reinterpret_cast<const char*>(&values), sizeof(Values)), ...);
  return key;
}

// A weak cache: returns the same object for a key while any caller holds a reference.
template <class Value>
class SharedCache {
 public:
  template <class Factory>
  std::shared_ptr<Value> get(const Key& key, Factory&& create) {
    const std::scoped_lock lock(mutex_);
    if (auto found = entries_[key].lock()) return found;
    std::shared_ptr<Value> created = create();
    entries_[key] = created;
    if (entries_.size() > sweep_threshold_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      sweep_threshold_ = 2 * entries_.size();
    }
    return created;
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<Value>> entries_;
  std::size_t sweep_threshold_ = 0;
};

}  // namespace mjgym::scene
