// Calls any function of the generated list. lib/mujoco/functions/ has checked the arguments.
//
// A Model or Data is passed as its handle, a VFS as a list of files, a number as itself, and any other
// pointer as a typed array, a string, an address or null.
#include <array>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "addon/addon.h"
#include "addon/address.h"
#include "addon/files.h"

namespace mjgym {
namespace {

enum class Kind : std::uint8_t { kNone, kNumber, kString, kPointer, kModel, kMutableModel, kData, kFiles };

template <typename Type>
constexpr Kind get_kind() {
  using Target = std::remove_cv_t<std::remove_pointer_t<Type>>;
  if (std::is_void_v<Type>) return Kind::kNone;
  if (!std::is_pointer_v<Type>) return Kind::kNumber;
  if (std::is_same_v<Type, const char*>) return Kind::kString;
  if (std::is_same_v<Type, mjModel*>) return Kind::kMutableModel;
  if (std::is_same_v<Target, mjModel>) return Kind::kModel;
  if (std::is_same_v<Target, mjData>) return Kind::kData;
  return std::is_same_v<Target, mjVFS> ? Kind::kFiles : Kind::kPointer;
}

struct RawValue {
  double number = 0;
  const void* pointer = nullptr;

  template <typename Type>
  [[nodiscard]] Type as() const {
    if constexpr (std::is_pointer_v<Type>) {
      return static_cast<Type>(const_cast<void*>(pointer));
    } else if constexpr (std::is_floating_point_v<Type>) {
      return static_cast<Type>(number);
    } else {
      return static_cast<Type>(static_cast<std::int64_t>(number));
    }
  }
};

constexpr size_t kMaxParameters = 24;

struct Function {
  RawValue (*call)(const RawValue*);
  Precondition precondition;
  Kind result;
  size_t arity;
  std::array<Kind, kMaxParameters> parameters;
};

template <auto kFunction, typename Result, typename... Parameters>
constexpr Function describe_function(Result (*)(Parameters...), Precondition precondition) {
  const auto call = [](const RawValue* arguments) {
    return [arguments]<size_t... kIndex>(std::index_sequence<kIndex...>) -> RawValue {
      if constexpr (std::is_void_v<Result>) {
        kFunction(arguments[kIndex].template as<Parameters>()...);
        return {};
      } else if constexpr (std::is_pointer_v<Result>) {
        return {0, kFunction(arguments[kIndex].template as<Parameters>()...)};
      } else {
        return {static_cast<double>(kFunction(arguments[kIndex].template as<Parameters>()...)), nullptr};
      }
    }(std::index_sequence_for<Parameters...>());
  };
  return {call, precondition, get_kind<Result>(), sizeof...(Parameters), {get_kind<Parameters>()...}};
}

const Function kFunctions[] = {
#define X(name) describe_function<name>(name, get_precondition(#name)),
#include "generated/functions.inc"
#undef X
};

// The arguments of one call, and the storage that their pointers refer to.
class Arguments {
 public:
  Arguments(const Function& function, const Napi::Array& values, const Handles& handles) {
    for (size_t index = 0; index < function.arity; ++index) {
      const Napi::Value value = values.Get(static_cast<uint32_t>(index));
      if (function.parameters[index] == Kind::kNumber) {
        values_[index].number = value.As<Napi::Number>().DoubleValue();
      } else if (!value.IsNull()) {
        values_[index].pointer = to_pointer(function.parameters[index], value, handles);
      }
    }
  }

  RawValue call_function(const Function& function) {
    RawValue result;
    if (simulation_) {
      simulation_->check_precondition(function.precondition);
      simulation_->run([&](const mjModel*, mjData*) { result = function.call(values_.data()); });
    } else {
      trap([&] { result = function.call(values_.data()); });
    }
    if (mutable_model_) mutable_model_->publish_settings();
    return result;
  }

 private:
  const void* to_pointer(Kind kind, const Napi::Value& value, const Handles& handles) {
    switch (kind) {
      case Kind::kModel:
        return handles.get<Model>(value.As<Napi::Number>())->raw();
      case Kind::kMutableModel:
        mutable_model_ = handles.get<Model>(value.As<Napi::Number>());
        return mutable_model_->get_mutable();
      case Kind::kData:
        simulation_ = handles.get<Simulation>(value.As<Napi::Number>());
        return simulation_->raw();
      case Kind::kFiles:
        return files_.emplace(read_files(value)).raw();
      case Kind::kString:
        return strings_.emplace_back(std::make_unique<std::string>(value.As<Napi::String>()))->c_str();
      default:
        return value.IsNumber() ? pointer_from_js<void>(value) : get_bytes(value).data();
    }
  }

  std::array<RawValue, kMaxParameters> values_;
  std::shared_ptr<Simulation> simulation_;
  std::shared_ptr<Model> mutable_model_;
  std::optional<VirtualFileSystem> files_;
  std::vector<std::unique_ptr<std::string>> strings_;
};

// (index of the function, arguments)
Napi::Value invoke_function(const Call& call) {
  const auto index = static_cast<size_t>(call.get_int(0));
  if (index >= std::size(kFunctions)) throw make_argument_error("The function index is out of range.");
  const Function& function = kFunctions[index];
  Arguments arguments(function, call[1].As<Napi::Array>(), call.addon().handles);
  const RawValue result = arguments.call_function(function);

  if (function.result == Kind::kNone) return {};
  if (function.result == Kind::kNumber) return call.to_js(result.number);
  if (result.pointer == nullptr) return call.env().Null();
  if (function.result == Kind::kString) return call.to_js(result.as<const char*>());
  return pointer_to_js(call.env(), result.pointer);
}

const Exports kExports{{"invoke", invoke_function}};

}  // namespace
}  // namespace mjgym
