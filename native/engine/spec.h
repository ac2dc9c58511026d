#pragma once

#include <mujoco/mujoco.h>

#include <memory>
#include <span>
#include <string>

#include "engine/model.h"
#include "engine/resource.h"

namespace mjgym {

// In-memory files, which take precedence over files on disk.
class VirtualFileSystem {
 public:
  VirtualFileSystem() { mj_defaultVFS(vfs_.get()); }

  void add(const std::string& name, std::span<const std::byte> content);

  [[nodiscard]] const mjVFS* raw() const { return vfs_.get(); }
  [[nodiscard]] bool is_empty() const { return is_empty_; }

 private:
  struct Deleter {
    void operator()(mjVFS* vfs) const {
      mj_deleteVFS(vfs);
      std::default_delete<mjVFS>()(vfs);
    }
  };

  std::unique_ptr<mjVFS, Deleter> vfs_{new mjVFS};
  bool is_empty_ = true;
};

// An editable description of a model.
class Spec final : public Resource {
 public:
  static std::shared_ptr<Spec> from_file(const std::string& path, const VirtualFileSystem& files);
  static std::shared_ptr<Spec> from_text(const std::string& xml, const VirtualFileSystem& files);

  explicit Spec(mjSpec* spec) : raw_(spec) {}
  ~Spec() override;

  [[nodiscard]] mjSpec* raw() const { return raw_.get(); }
  [[nodiscard]] CompiledModel compile(const VirtualFileSystem& files);

 private:
  struct Deleter {
    void operator()(mjSpec* spec) const { mj_deleteSpec(spec); }
  };

  std::unique_ptr<mjSpec, Deleter> raw_;
  size_t asset_bytes_ = 0;  // a compiled spec holds a copy of the meshes and textures
};

// Reads a compiled model in MJB format.
CompiledModel load_binary(std::span<const std::byte> content);

}  // namespace mjgym
