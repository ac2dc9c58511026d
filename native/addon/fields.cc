// Describes the engine's arrays and structs to JavaScript, and copies the arrays that have no view.
#include <algorithm>
#include <cstring>
#include <optional>

#include "addon/addon.h"

namespace mjgym {
namespace {

struct Member {
  const char* owner;
  size_t owner_bytes;
  const char* name;
  const char* type;
  size_t offset;
  int count;  // 0 for a scalar
};

constexpr Member kMembers[] = {
#define X(owner, name, type, count) {#owner, sizeof(owner), #name, type, offsetof(owner, name), count},
#include "generated/layouts.inc"
#undef X
    {"Settings", sizeof(Model::Settings), "opt", "mjOption", offsetof(Model::Settings, opt), 0},
    {"Settings", sizeof(Model::Settings), "vis", "mjVisual", offsetof(Model::Settings, vis), 0},
    {"Settings", sizeof(Model::Settings), "stat", "mjStatistic", offsetof(Model::Settings, stat), 0},
};

std::string quote(const char* text) { return std::string("\"") + text + "\""; }

// A JSON array of arrays: passing one string to JavaScript is much faster than thousands of values.
template <typename Items, typename Row>
std::string to_json_rows(const Items& items, Row format_row) {
  std::string json = "[";
  for (const auto& item : items) json += (json.size() == 1 ? "[" : ",[") + format_row(item) + "]";
  return json + "]";
}

// () -> JSON, as lib/mujoco/engine.ts reads it
Napi::Value describe_layouts(const Call& call) {
  const auto format_array = [](const ArrayField& field) {
    return quote(field.name) + "," + quote(field.type) + "," + quote(field.rows_name) + "," +
           std::to_string(static_cast<int>(field.access));
  };
  const auto format_member = [](const Member& item) {
    return quote(item.owner) + "," + std::to_string(item.owner_bytes) + "," + quote(item.name) + "," +
           quote(item.type) + "," + std::to_string(item.offset) + "," + std::to_string(item.count);
  };
  const auto format_stage = [](const PipelineStage& item) { return quote(item.name); };
  return call.to_js("[" + to_json_rows(get_model_arrays(), format_array) + "," +
                    to_json_rows(get_data_arrays(), format_array) + "," +
                    to_json_rows(kMembers, format_member) + "," +
                    to_json_rows(get_pipeline_stages(), format_stage) + "]");
}

// An array of a Model or a Simulation, by the owner's handle and the array's index.
struct ArrayLocation {
  Shape shape;
  std::span<const std::byte> bytes;
  const std::byte* live;
  const ImmutableModel* texture_owner;  // null unless the array is tex_data
};

ArrayLocation locate_array(const Call& call) {
  const auto owner = call.get_resource<Resource>(0);
  const auto* simulation = dynamic_cast<const Simulation*>(owner.get());
  const Model& model = simulation != nullptr ? simulation->model() : dynamic_cast<const Model&>(*owner);
  const auto fields = simulation != nullptr ? get_data_arrays() : get_model_arrays();
  const auto index = static_cast<size_t>(call.get_int(1));
  if (index >= fields.size()) throw make_argument_error("The array index is out of range.");

  const ArrayField& field = fields[index];
  if (simulation == nullptr && field.access == Access::kLive)
    dynamic_cast<Model&>(*owner).unshare_array(field);
  const mjData* data = simulation != nullptr ? simulation->raw() : nullptr;
  const std::byte* address = data != nullptr ? field.get_address(data) : field.get_address(model.raw());
  return {field.shape(model.raw(), data),
          {address, address == nullptr ? 0 : field.get_byte_size(model.raw(), data)},
          (simulation != nullptr ? simulation->live() : model.live()).data(),
          is_texture_data(field) ? model.compiled().get() : nullptr};
}

// (owner, index, out: Float64Array) fills [rows, columns, offset of a live array in its buffer]
Napi::Value get_array_layout(const Call& call) {
  const ArrayLocation array = locate_array(call);
  const auto out = call.get_array<double>(2);
  if (out.size() < 3) throw make_argument_error("`out` must have at least 3 elements.");
  out[0] = static_cast<double>(array.shape.rows);
  out[1] = static_cast<double>(array.shape.columns);
  out[2] = static_cast<double>(reinterpret_cast<std::intptr_t>(array.bytes.data()) -
                               reinterpret_cast<std::intptr_t>(array.live));
  return {};
}

// (owner, index) -> ArrayBuffer
Napi::Value copy_array(const Call& call) {
  const ArrayLocation array = locate_array(call);
  std::optional<TextureDataLease> lease;
  if (array.texture_owner != nullptr) lease.emplace(*array.texture_owner);
  return copy_to_js(call.env(), array.bytes);
}

// (owner, offset, out) fills `out` from the mjModel or mjData struct
Napi::Value read_struct(const Call& call) {
  const auto owner = call.get_resource<Resource>(0);
  const auto* simulation = dynamic_cast<const Simulation*>(owner.get());
  const auto bytes =
      simulation != nullptr
          ? std::as_bytes(std::span(simulation->raw(), 1))
          : std::span<const std::byte>(std::as_bytes(std::span(dynamic_cast<const Model&>(*owner).raw(), 1)));
  const auto offset = std::min(static_cast<size_t>(call.get_int(1)), bytes.size());
  const auto out = call.get_bytes(2);
  std::memcpy(out.data(), bytes.data() + offset, std::min(out.size(), bytes.size() - offset));
  return {};
}

const Exports kExports{{"describeLayouts", describe_layouts},
                       {"getArrayLayout", get_array_layout},
                       {"copyArray", copy_array},
                       {"readStruct", read_struct}};

}  // namespace
}  // namespace mjgym
