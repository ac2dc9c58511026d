#pragma once

namespace mjgym {

// Base class of the objects that JavaScript references by handle.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  // Called on the JavaScript thread before each use.
  virtual void prepare() {}
};

}  // namespace mjgym
