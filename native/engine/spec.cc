#include "engine/spec.h"

#include <array>
#include <climits>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "engine/error.h"
#include "engine/heap.h"
#include "engine/trap.h"
#include "engine/version.h"

namespace mjgym {
namespace {

Error make_model_error(const std::string& message) { return {"BAD_MODEL", message}; }

// The compiler's process-wide cache identifies in-memory files mostly by name and size, so it would return
// another model's mesh. It is cleared and disabled while such files are compiled.
mjModel* compile_spec(mjSpec* spec, const VirtualFileSystem& files) {
  // The default capacity keeps a second copy of up to 500 MB of assets.
  constexpr size_t kAssetCacheBytes = version::kAssetCacheCanShrink ? size_t{32} << 20 : 0;
  static std::shared_mutex cache_mutex;
  std::shared_lock shared_lock(cache_mutex, std::defer_lock);
  std::unique_lock exclusive_lock(cache_mutex, std::defer_lock);
  files.is_empty() ? shared_lock.lock() : exclusive_lock.lock();
  version::set_asset_cache_capacity(files.is_empty() ? kAssetCacheBytes : 0);
  mjModel* compiled = nullptr;
  trap([&] { compiled = mj_compile(spec, files.raw()); });
  return compiled;
}

CompiledModel adopt_model(mjModel* original) {
  auto model = std::make_shared<const ImmutableModel>(original);
  trim_heap(model->nbuffer);
  return model;
}

template <typename Parser>
std::shared_ptr<Spec> parse(Parser parser, const std::string& source, const VirtualFileSystem& files) {
  std::array<char, 2000> error{};
  mjSpec* spec = nullptr;
  trap([&] { spec = parser(source.c_str(), files.raw(), error.data(), static_cast<int>(error.size())); });
  if (spec == nullptr) throw make_model_error(error.data());
  return std::make_shared<Spec>(spec);
}

}  // namespace

void VirtualFileSystem::add(const std::string& name, std::span<const std::byte> content) {
  if (content.size() > INT_MAX)
    throw make_argument_error("The file '" + name + "' is over the limit of 2 GiB.");
  is_empty_ = false;
  int status = 0;
  trap([&] {
    status = mj_addBufferVFS(vfs_.get(), name.c_str(), content.data(), static_cast<int>(content.size()));
  });
  if (status != 0) {
    throw make_argument_error("MuJoCo maps the asset '" + name +
                              "' and another one to the same name. Use unique file names.");
  }
}

std::shared_ptr<Spec> Spec::from_file(const std::string& path, const VirtualFileSystem& files) {
  return parse(mj_parseXML, path, files);
}

std::shared_ptr<Spec> Spec::from_text(const std::string& xml, const VirtualFileSystem& files) {
  return parse(mj_parseXMLString, xml, files);
}

Spec::~Spec() {
  raw_.reset();
  trim_heap(asset_bytes_);
}

CompiledModel Spec::compile(const VirtualFileSystem& files) {
  mjModel* compiled = compile_spec(raw(), files);
  if (compiled == nullptr) {
    get_pending_warnings().clear();
    throw make_model_error(mjs_getError(raw()));
  }
  asset_bytes_ = compiled->nbuffer;
  version::report_compiler_warnings(raw(), warn);
  return adopt_model(compiled);
}

CompiledModel load_binary(std::span<const std::byte> content) {
  constexpr const char* kName = "mjgym-model.mjb";
  VirtualFileSystem files;
  files.add(kName, content);
  mjModel* loaded = nullptr;
  trap([&] { loaded = mj_loadModel(kName, files.raw()); });
  if (loaded != nullptr) return adopt_model(loaded);

  // mj_loadModel reports the cause as warnings.
  std::string reasons;
  for (const std::string& warning : std::exchange(get_pending_warnings(), {})) reasons += warning + ". ";
  throw make_model_error(reasons + "An MJB file loads only on the engine version that saved it.");
}

}  // namespace mjgym
