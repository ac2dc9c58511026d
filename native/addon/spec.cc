#include "engine/spec.h"

#include <algorithm>

#include "addon/addon.h"
#include "addon/address.h"
#include "addon/files.h"

namespace mjgym {
namespace {

// An estimate: the engine does not report a spec's memory use.
constexpr size_t kSpecBytes = size_t{1} << 20;

// (owner, path, text, files) -> handle. Parses `text` with `path` as the asset directory, or else the file at
// `path`.
Napi::Value parse_spec(const Call& call) {
  const VirtualFileSystem files = read_files(call[3]);
  const std::string path = call.get_string(1);
  if (!call[2].IsString()) return call.add_handle(Spec::from_file(path, files), 0, kSpecBytes);
  const auto spec = Spec::from_text(call.get_string(2), files);
  mjs_setString(spec->raw()->modelfiledir, path.c_str());
  return call.add_handle(spec, 0, kSpecBytes);
}

// (owner, address of a new mjSpec) -> handle
Napi::Value adopt_spec(const Call& call) {
  return call.add_handle(std::make_shared<Spec>(pointer_from_js<mjSpec>(call[1])), 0, kSpecBytes);
}

// (spec) -> address
Napi::Value get_spec_address(const Call& call) {
  return pointer_to_js(call.env(), call.get_resource<Spec>(0)->raw());
}

// (address, out) fills `out` from engine memory
Napi::Value read_memory(const Call& call) {
  const auto out = call.get_bytes(1);
  std::copy_n(pointer_from_js<const std::byte>(call[0]), out.size(), out.data());
  return {};
}

// (address, bytes)
Napi::Value write_memory(const Call& call) {
  const auto bytes = call.get_bytes(1);
  std::copy_n(bytes.data(), bytes.size(), pointer_from_js<std::byte>(call[0]));
  return {};
}

const Exports kExports{{"parseSpec", parse_spec},
                       {"adoptSpec", adopt_spec},
                       {"getSpecAddress", get_spec_address},
                       {"readMemory", read_memory},
                       {"writeMemory", write_memory}};

}  // namespace
}  // namespace mjgym
