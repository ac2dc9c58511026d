#include "engine/model.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "addon/addon.h"
#include "engine/trap.h"

namespace mjgym {
namespace {

// (owner, allocate, model) -> handle
Napi::Value clone_model(const Call& call) {
  const auto original = call.get_resource<Model>(2);
  const auto live = call.allocate(1, Model::get_live_size(original->raw()));
  return call.add_handle(std::make_shared<Model>(*original, live), 0, live.size());
}

// (model) -> ArrayBuffer in MJB format
Napi::Value save_model(const Call& call) {
  const auto model = call.get_resource<Model>(0);
  auto buffer = Napi::ArrayBuffer::New(call.env(), mj_sizeModel(model->raw()));
  void* data = buffer.Data();
  const auto size = static_cast<decltype(mj_sizeModel(nullptr))>(buffer.ByteLength());
  const TextureDataLease lease(*model->compiled());
  trap([&] { mj_saveModel(model->raw(), nullptr, data, size); });
  return buffer;
}

// (model, array index, byte offset, values)
Napi::Value write_model(const Call& call) {
  const auto index = static_cast<size_t>(call.get_int(1));
  if (index >= get_model_arrays().size()) throw make_argument_error("The array index is out of range.");
  call.get_resource<Model>(0)->write(get_model_arrays()[index], static_cast<size_t>(call.get_double(2)),
                                     call.get_bytes(3));
  return {};
}

// (model, 1 or 0) -> [array index, byte offset, ArrayBuffer][]: for each array that differs from the compiled
// model, the elements from the first to the last difference. With 1, returns the compiled model's values.
Napi::Value diff_model(const Call& call) {
  const auto model = call.get_resource<Model>(0);
  auto ranges = Napi::Array::New(call.env());
  for (const ArrayField& field : get_model_arrays()) {
    const size_t size = field.get_byte_size(model->raw());
    const std::span<const std::byte> current(field.get_address(model->raw()), size);
    const std::span<const std::byte> compiled(field.get_address(model->compiled().get()), size);
    if (current.data() == compiled.data()) continue;
    std::optional<TextureDataLease> lease;
    if (is_texture_data(field)) lease.emplace(*model->compiled());
    if (std::ranges::equal(current, compiled)) continue;
    size_t begin = std::distance(current.begin(), std::ranges::mismatch(current, compiled).in1);
    size_t end = size;
    while (current[end - 1] == compiled[end - 1]) --end;
    begin -= begin % field.element_size;
    end += (size - end) % field.element_size;
    auto range = Napi::Array::New(call.env());
    range.Set(0U, call.to_js(&field - get_model_arrays().data()));
    range.Set(1U, call.to_js(begin));
    range.Set(
        2U, copy_to_js(call.env(), (call.get_int(1) != 0 ? compiled : current).subspan(begin, end - begin)));
    ranges.Set(ranges.Length(), range);
  }
  return ranges;
}

// (model, mjtObj, id)
Napi::Value bump_asset_revision(const Call& call) {
  call.get_resource<Model>(0)->bump_revision(static_cast<mjtObj>(call.get_int(1)), call.get_int(2));
  return {};
}

// (model, mjtObj, count) -> string[]
Napi::Value get_names(const Call& call) {
  const auto model = call.get_resource<Model>(0);
  const int type = call.get_int(1);
  const int count = call.get_int(2);
  auto list = Napi::Array::New(call.env(), count);
  for (int id = 0; id < count; ++id) {
    const char* name = mj_id2name(model->raw(), type, id);
    list.Set(id, name == nullptr ? "" : name);
  }
  return list;
}

const Exports kExports{{"cloneModel", clone_model},
                       {"saveModel", save_model},
                       {"writeModel", write_model},
                       {"diffModel", diff_model},
                       {"bumpAssetRevision", bump_asset_revision},
                       {"getNames", get_names}};

}  // namespace
}  // namespace mjgym
