// Compiles a Spec, on the JavaScript thread or on libuv's thread pool.
#include <optional>
#include <utility>

#include "addon/addon.h"
#include "addon/files.h"
#include "engine/trap.h"

namespace mjgym {
namespace {

// The outcome of a background compilation, which finishCompile() reports on the JavaScript thread.
struct Compilation final : Resource {
  CompiledModel model;
  std::optional<Error> error;
  std::vector<std::string> warnings;
};

class CompileWorker final : public Napi::AsyncWorker {
 public:
  CompileWorker(const Call& call, std::shared_ptr<Compilation> compilation)
      : AsyncWorker(call[3].As<Napi::Function>(), "mjgym.compile"),
        spec_(call.get_resource<Spec>(1)),
        files_(read_files(call[2])),
        compilation_(std::move(compilation)),
        exit_gate_(call.addon().exit_gate) {}

 private:
  void Execute() override {
    const std::shared_lock lock(exit_gate_->mutex);
    if (exit_gate_->is_closed) return;
    compilation_->error = catch_error([&] { compilation_->model = spec_->compile(files_); });
    compilation_->warnings = std::exchange(get_pending_warnings(), {});
    spec_.reset();  // freeing the spec's meshes and textures would block the JavaScript thread
  }

  std::shared_ptr<Spec> spec_;
  VirtualFileSystem files_;
  std::shared_ptr<Compilation> compilation_;
  std::shared_ptr<Addon::ExitGate> exit_gate_;
};

Napi::Value add_model_handle(const Call& call, const CompiledModel& compiled) {
  const auto live = call.allocate(1, Model::get_live_size(compiled.get()));
  return call.add_handle(std::make_shared<Model>(compiled, live), 0, compiled->nbuffer);
}

// (owner, allocate, spec, files) -> model handle
Napi::Value compile_model(const Call& call) {
  return add_model_handle(call, call.get_resource<Spec>(2)->compile(read_files(call[3])));
}

// (owner, allocate, MJB bytes) -> model handle
Napi::Value load_model(const Call& call) { return add_model_handle(call, load_binary(call.get_bytes(2))); }

// (owner, spec, files, onFinished) -> compilation handle. The spec must not be used again.
Napi::Value start_compile(const Call& call) {
  const auto compilation = std::make_shared<Compilation>();
  (new CompileWorker(call, compilation))->Queue();  // an AsyncWorker deletes itself
  return call.add_handle(compilation, 0, 0);
}

// (owner, allocate, compilation) -> model handle. Releases the compilation.
Napi::Value finish_compile(const Call& call) {
  const auto compilation = call.get_resource<Compilation>(2);
  call.addon().handles.release(call.get_int(2));
  get_pending_warnings() = std::move(compilation->warnings);
  if (!compilation->model) throw compilation->error.value_or(make_cancelled_error());
  return add_model_handle(call, std::exchange(compilation->model, nullptr));
}

const Exports kExports{{"compileModel", compile_model},
                       {"loadModel", load_model},
                       {"startCompile", start_compile},
                       {"finishCompile", finish_compile}};

}  // namespace
}  // namespace mjgym
