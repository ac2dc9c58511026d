// Runs the work that lib/mujoco/work.ts records. lib/mujoco/work-queue.ts is the caller.
#include <utility>

#include "addon/addon.h"
#include "common/huge_pages.h"

namespace mjgym {
namespace {

// Per program: [id, simulation handle, instruction count]. Then per instruction: [kind, argument, operation
// handle, output index].
constexpr size_t kHeaderWords = 3;
constexpr size_t kInstructionWords = 4;

Addon::QueueEntry& get_queue_entry(const Call& call) { return call.addon().queues.at(call.get_int(0)); }

// () -> id of a new work queue, which lives as long as the addon
Napi::Value make_work_queue(const Call& call) {
  Addon& addon = call.addon();
  const int queue_id = static_cast<int>(addon.queues.size());
  addon.queues.emplace_back(addon.pool, [&addon, queue_id] {
    addon.on_queue_ready.NonBlockingCall([queue_id](Napi::Env env, Napi::Function callback) {
      // Statuses are ignored: these calls fail only in a terminating worker, which cannot handle an error.
      napi_value argument = nullptr;
      napi_value receiver = nullptr;
      napi_create_int32(env, queue_id, &argument);
      napi_get_undefined(env, &receiver);
      napi_call_function(env, receiver, callback, 1, &argument, nullptr);
    });
  });
  return call.to_js(queue_id);
}

// A batch of frames is usually newly allocated, and its page faults would add 10% to the render time.
std::span<std::byte> get_output_bytes(const Napi::Value& value) {
  constexpr size_t kMinFrameBytes = 4096;  // smaller outputs skip the buffer lookup
  const std::span<std::byte> bytes = get_bytes(value);
  if (bytes.size() < kMinFrameBytes || value.As<Napi::TypedArray>().ByteOffset() > 0) return bytes;
  napi_value buffer = nullptr;
  napi_get_typedarray_info(value.Env(), value, nullptr, nullptr, nullptr, &buffer, nullptr);
  const Napi::Value backing_buffer(value.Env(), buffer);
  if (backing_buffer.IsArrayBuffer()) prefer_huge_pages(bytes.data(), get_bytes(backing_buffer).size());
  return bytes;
}

void decode_program(Program& program, int simulation, std::span<const int32_t> words, const Call& call) {
  const Handles& handles = call.addon().handles;
  try {
    program.simulation = handles.get<Simulation>(simulation);
    for (; !words.empty(); words = words.subspan(kInstructionWords)) {
      Instruction instruction{static_cast<Instruction::Kind>(words[0]), words[1], nullptr, {}};
      if (instruction.kind == Instruction::Kind::kOperation)
        instruction.operation = handles.get<Operation>(words[2]);
      if (words[3] >= 0) instruction.output = get_output_bytes(call[3].As<Napi::Array>().Get(words[3]));
      program.instructions.push_back(std::move(instruction));
    }
  } catch (const Error& error) {
    program.error = error;
  }
}

// (queue, words: Int32Array, word count, outputs: TypedArray[], thread count)
Napi::Value add_work(const Call& call) {
  Addon::QueueEntry& entry = get_queue_entry(call);
  entry.added.clear();
  for (auto words = call.get_array<const int32_t>(1).first(call.get_int(2)); !words.empty();) {
    const int id = words[0];
    const size_t length = kInstructionWords * words[2];
    if (std::cmp_greater_equal(id, entry.programs.size())) entry.programs.resize(id + 1);
    Program& program = *entry.added.emplace_back(&entry.programs[id]);
    program.id = id;
    decode_program(program, words[1], words.subspan(kHeaderWords, length), call);
    words = words.subspan(kHeaderWords + length);
  }
  entry.queue.add(entry.added, call.get_int(4));
  return {};
}

// (queue, ids: Int32Array, errors: Error[], minCount, blocking: 1 or 0, seconds: Float64Array) -> number of
// finished programs. Writes their ids and, at the same indices, their errors, and adds their durations to
// seconds: [physics, rendering]. A non-blocking call that returns 0 schedules onQueueReady(queue).
Napi::Value take_work(const Call& call) {
  const Addon& addon = call.addon();
  WorkQueue& queue = get_queue_entry(call).queue;
  const int min_count = call.get_int(3);
  const auto programs = call.get_int(4) != 0 ? queue.take(min_count) : queue.take_or_notify(min_count);
  const auto ids = call.get_array<int32_t>(1);
  const auto seconds = call.get_array<double>(5);
  for (uint32_t index = 0; index < programs.size(); ++index) {
    Program& program = *programs[index];
    ids[index] = program.id;
    seconds[program.has_output() ? 1 : 0] += program.seconds;
    addon.emit_warnings(program.warnings);
    if (program.error) call[2].As<Napi::Array>().Set(index, addon.to_js_error(*program.error));
    program.clear();
  }
  return call.to_js(programs.size());
}

// (1 or 0): whether a pending onQueueReady keeps the event loop alive
Napi::Value set_keep_alive(const Call& call) {
  Napi::ThreadSafeFunction& on_queue_ready = call.addon().on_queue_ready;
  call.get_int(0) != 0 ? on_queue_ready.Ref(call.env()) : on_queue_ready.Unref(call.env());
  return {};
}

// () -> seconds during which a queue had queued or running programs, summed over the queues
Napi::Value get_busy_time(const Call& call) {
  std::chrono::duration<double> total{};
  for (Addon::QueueEntry& entry : call.addon().queues) total += entry.queue.get_busy_time();
  return call.to_js(total.count());
}

Napi::Value drain(const Call& call) {
  call.addon().drain();
  return {};
}

// (queue)
Napi::Value cancel_work(const Call& call) {
  get_queue_entry(call).cancel();
  return {};
}

Napi::Value shut_down(const Call& call) {
  call.addon().shut_down();
  return {};
}

const Exports kExports{
    {"cancelWork", cancel_work},    {"shutDown", shut_down}, {"makeWorkQueue", make_work_queue},
    {"addWork", add_work},          {"takeWork", take_work}, {"setKeepAlive", set_keep_alive},
    {"getBusyTime", get_busy_time}, {"drain", drain}};

}  // namespace
}  // namespace mjgym
