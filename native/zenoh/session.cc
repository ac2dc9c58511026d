// The Zenoh operations that LeRobot's protocol needs. lib/wire/zenoh/addon.ts declares their types.
#include <napi.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "owned.h"
#include "payload.h"
#include "threads.h"

namespace mjgym::zenoh {
namespace {

std::string read_string(const Napi::Value& value) { return value.As<Napi::String>().Utf8Value(); }
size_t read_size(const Napi::Value& value) {
  return static_cast<size_t>(value.As<Napi::Number>().Int64Value());
}

// A message that fits one Zenoh batch is only queued. A longer one blocks until it is transmitted.
Napi::Value send(const Napi::Array& array, const std::function<z_result_t(z_moved_bytes_t*)>& submit) {
  constexpr size_t kBatchBytes = 60000;
  ByteSpans parts = get_byte_spans(array);
  size_t length = 0;
  for (const auto& part : parts) length += part.size();
  if (length > kBatchBytes)
    return BackgroundTask::run(array, [parts, submit] { send_without_copy(parts, submit); });
  send_without_copy(parts, submit);
  return array.Env().Undefined();
}

// The objects that JavaScript references by id: declarations, and queries that await a reply.
class Registry {
 public:
  Napi::Number add(Napi::Env env, std::shared_ptr<void> entry) {
    entries_.emplace(++last_id_, std::move(entry));
    return Napi::Number::New(env, static_cast<double>(last_id_));
  }

  // Null once released. The TypeScript wrapper keeps ids private and ensures that `T` matches.
  template <typename T>
  std::shared_ptr<T> find(const Napi::Value& id) const {
    const auto found = entries_.find(read_size(id));
    return found == entries_.end() ? nullptr : std::static_pointer_cast<T>(found->second);
  }

  void release(const Napi::Value& id) { entries_.erase(read_size(id)); }

 private:
  size_t last_id_ = 0;
  std::unordered_map<size_t, std::shared_ptr<void>> entries_;
};

// Zenoh finalises a query when it is dropped.
struct PendingQuery {
  Owned<z_owned_query_t> query;
  std::shared_ptr<int> counter_reference;
};

// Drops queries over `max_bytes` or `capacity` on Zenoh's thread, which bounds the JavaScript queue.
struct QueryHandler {
  QueryHandler(const Napi::Function& callback, std::weak_ptr<Registry> registry, size_t capacity,
               size_t max_bytes)
      : callback_queue(callback), registry(std::move(registry)), capacity(capacity), max_bytes(max_bytes) {}

  void call(z_loaned_query_t* query) {
    const z_loaned_bytes_t* payload = z_query_payload(query);
    if (payload != nullptr && z_bytes_len(payload) > max_bytes) return;
    auto pending = std::make_shared<PendingQuery>();
    pending->counter_reference = pending_counter;
    if (std::cmp_greater(pending_counter.use_count() - 1, capacity)) return;
    z_query_clone(pending->query.out(), query);
    callback_queue.post([pending, weak = registry](Napi::Env env, Napi::Function callback) {
      const std::shared_ptr<Registry> registry = weak.lock();
      if (!registry) return;
      z_view_string_t key;
      z_keyexpr_as_view_string(z_query_keyexpr(pending->query.loan()), &key);
      callback.Call({registry->add(env, pending), Napi::String::New(env, to_string(key)),
                     to_buffer(env, z_query_payload(pending->query.loan()))});
    });
  }

  CallbackQueue callback_queue;
  std::weak_ptr<Registry> registry;
  size_t capacity;
  size_t max_bytes;
  std::shared_ptr<int> pending_counter = std::make_shared<int>();  // use_count() - 1 queries are pending
};

// Stores a query's first reply and counts all replies. When Zenoh finalizes the query, calls the callback and
// copies the payload into the array that it returns, if any.
struct ReplyCollector {
  explicit ReplyCollector(const Napi::Function& callback) : callback_queue(callback) {}

  void call(z_loaned_reply_t* reply) {
    if (reply_count++ == 0) z_reply_clone(first_reply->out(), reply);
  }

  ~ReplyCollector() {
    callback_queue.post([first_reply = first_reply, reply_count = reply_count.load()](
                            Napi::Env env, Napi::Function callback) {
      const z_loaned_sample_t* sample = reply_count > 0 ? z_reply_ok(first_reply->loan()) : nullptr;
      const z_loaned_bytes_t* payload = sample != nullptr ? z_sample_payload(sample) : nullptr;
      const Napi::Value length =
          payload != nullptr ? Napi::Value::From(env, z_bytes_len(payload)) : env.Undefined();
      const Napi::Value target = callback.Call({Napi::Value::From(env, reply_count), length});
      if (target.IsTypedArray()) copy_payload(payload, target.As<Napi::Uint8Array>());
    });
  }

  CallbackQueue callback_queue;
  std::atomic<uint32_t> reply_count = 0;
  std::shared_ptr<Owned<z_owned_reply_t>> first_reply = std::make_shared<Owned<z_owned_reply_t>>();
};

struct LivelinessHandler {
  explicit LivelinessHandler(const Napi::Function& callback) : callback_queue(callback) {}

  void call(z_loaned_sample_t* sample) {
    const bool alive = z_sample_kind(sample) == Z_SAMPLE_KIND_PUT;
    callback_queue.post(
        [alive](Napi::Env env, Napi::Function callback) { callback.Call({Napi::Boolean::New(env, alive)}); });
  }

  CallbackQueue callback_queue;
};

// Forwards each message of at most `max_bytes`.
struct MessageHandler {
  MessageHandler(const Napi::Function& callback, size_t max_bytes)
      : callback_queue(callback), max_bytes(max_bytes) {}

  void call(z_loaned_sample_t* sample) {
    if (z_bytes_len(z_sample_payload(sample)) > max_bytes) return;
    auto payload = std::make_shared<Owned<z_owned_bytes_t>>();
    z_bytes_clone(payload->out(), z_sample_payload(sample));
    callback_queue.post([payload](Napi::Env env, Napi::Function callback) {
      callback.Call({to_buffer(env, payload->loan())});
    });
  }

  CallbackQueue callback_queue;
  size_t max_bytes;
};

class Session : public Napi::ObjectWrap<Session> {
 public:
  using ObjectWrap::ObjectWrap;

  static Napi::Function define_class(Napi::Env env) {
    return DefineClass(
        env, "Session",
        {define_method<&Session::open>("open"), define_method<&Session::close>("close"),
         define_method<&Session::declare_queryable>("declareQueryable"),
         define_method<&Session::reply>("reply"), define_method<&Session::declare_querier>("declareQuerier"),
         define_method<&Session::is_matched>("isMatched"), define_method<&Session::get>("get"),
         define_method<&Session::declare_token>("declareToken"),
         define_method<&Session::watch_token>("watchToken"), define_method<&Session::subscribe>("subscribe"),
         define_method<&Session::put>("put"), define_method<&Session::release>("release")});
  }

 private:
  using Info = const Napi::CallbackInfo&;

  template <Napi::Value (Session::*Method)(Info)>
  Napi::Value call_with_error_translation(Info info) {
    try {
      return (this->*Method)(info);
    } catch (const std::runtime_error& error) {
      throw Napi::Error::New(info.Env(), error.what());
    }
  }

  template <Napi::Value (Session::*Method)(Info)>
  static PropertyDescriptor define_method(const char* name) {
    return InstanceMethod<&Session::call_with_error_translation<Method>>(name);
  }

  const z_loaned_session_t* get_open_session() const {
    if (!registry_ || !*is_open_) throw std::runtime_error("The Zenoh session is not open.");
    return session_->loan();
  }

  // (configFile | undefined, { key: JSON text })
  Napi::Value open(Info info) {
    if (registry_) throw std::runtime_error("The Zenoh session is already open.");
    auto config = std::make_shared<Owned<z_owned_config_t>>();
    check_result(info[0].IsString() ? zc_config_from_file(config->out(), read_string(info[0]).c_str())
                                    : z_config_default(config->out()));
    const auto overrides = info[1].As<Napi::Object>();
    for (const auto& [key, value] : overrides) {
      check_result(
          zc_config_insert_json5(config->loan_mut(), read_string(key).c_str(), read_string(value).c_str()));
    }
    registry_ = std::make_shared<Registry>();
    session_ = std::make_shared<Owned<z_owned_session_t>>();
    is_open_ = std::make_shared<std::atomic<bool>>(false);
    return BackgroundTask::run(Value(), [config, session = session_, is_open = is_open_] {
      check_result(z_open(session->out(), config->move(), nullptr));
      *is_open = true;
    });
  }

  // The Zenoh session closes when its last owner is destroyed: this task, or a send in progress.
  Napi::Value close(Info /*info*/) {
    registry_.reset();
    return BackgroundTask::run(Value(), [session = std::move(session_)] {});
  }

  // (key, capacity, maxBytes, onQuery)
  Napi::Value declare_queryable(Info info) {
    Owned<z_owned_closure_query_t> closure;
    make_closure<QueryHandler, z_loaned_query_t>(
        closure, std::make_unique<QueryHandler>(info[3].As<Napi::Function>(), registry_, read_size(info[1]),
                                                read_size(info[2])));
    z_queryable_options_t options;
    z_queryable_options_default(&options);
    options.complete = true;
    auto queryable = std::make_shared<Owned<z_owned_queryable_t>>();
    check_result(z_declare_queryable(get_open_session(), queryable->out(), Key(read_string(info[0])).loan(),
                                     closure.move(), &options));
    return registry_->add(info.Env(), queryable);
  }

  // (queryId, parts)
  Napi::Value reply(Info info) {
    get_open_session();
    const auto pending = registry_->find<PendingQuery>(info[0]);
    if (!pending) throw std::runtime_error("The query was already answered or dropped.");
    registry_->release(info[0]);
    return send(info[1].As<Napi::Array>(), [session = session_, pending](z_moved_bytes_t* payload) {
      const z_loaned_query_t* query = pending->query.loan();
      z_query_reply_options_t options;
      z_query_reply_options_default(&options);
      options.congestion_control = Z_CONGESTION_CONTROL_BLOCK;
      return z_query_reply(query, z_query_keyexpr(query), payload, &options);
    });
  }

  // (key)
  Napi::Value declare_querier(Info info) {
    auto querier = std::make_shared<Owned<z_owned_querier_t>>();
    check_result(
        z_declare_querier(get_open_session(), querier->out(), Key(read_string(info[0])).loan(), nullptr));
    return registry_->add(info.Env(), querier);
  }

  // (querierId)
  Napi::Value is_matched(Info info) {
    get_open_session();
    const auto querier = registry_->find<Owned<z_owned_querier_t>>(info[0]);
    z_matching_status_t status{};
    if (querier) check_result(z_querier_get_matching_status(querier->loan(), &status));
    return Napi::Boolean::New(info.Env(), status.matching);
  }

  // (key, parts, timeoutMs, onFinalised)
  Napi::Value get(Info info) {
    get_open_session();
    auto key = std::make_shared<Key>(read_string(info[0]));
    auto closure = std::make_shared<Owned<z_owned_closure_reply_t>>();
    make_closure<ReplyCollector, z_loaned_reply_t>(
        *closure, std::make_unique<ReplyCollector>(info[3].As<Napi::Function>()));
    const size_t timeout_ms = read_size(info[2]);
    return send(info[1].As<Napi::Array>(),
                [session = session_, key, closure, timeout_ms](z_moved_bytes_t* payload) {
                  z_get_options_t options;
                  z_get_options_default(&options);
                  options.target = Z_QUERY_TARGET_ALL;
                  options.consolidation = z_query_consolidation_none();
                  options.congestion_control = Z_CONGESTION_CONTROL_BLOCK;
                  options.timeout_ms = timeout_ms;
                  options.payload = payload;
                  return z_get(session->loan(), key->loan(), "", closure->move(), &options);
                });
  }

  // (key)
  Napi::Value declare_token(Info info) {
    auto token = std::make_shared<Owned<z_owned_liveliness_token_t>>();
    check_result(z_liveliness_declare_token(get_open_session(), token->out(),
                                            Key(read_string(info[0])).loan(), nullptr));
    return registry_->add(info.Env(), token);
  }

  // (key, onChange)
  Napi::Value watch_token(Info info) {
    Owned<z_owned_closure_sample_t> closure;
    make_closure<LivelinessHandler, z_loaned_sample_t>(
        closure, std::make_unique<LivelinessHandler>(info[1].As<Napi::Function>()));
    z_liveliness_subscriber_options_t options{.history = true};
    auto subscriber = std::make_shared<Owned<z_owned_subscriber_t>>();
    check_result(z_liveliness_declare_subscriber(get_open_session(), subscriber->out(),
                                                 Key(read_string(info[0])).loan(), closure.move(), &options));
    return registry_->add(info.Env(), subscriber);
  }

  // (key, maxBytes, onMessage)
  Napi::Value subscribe(Info info) {
    Owned<z_owned_closure_sample_t> closure;
    make_closure<MessageHandler, z_loaned_sample_t>(
        closure, std::make_unique<MessageHandler>(info[2].As<Napi::Function>(), read_size(info[1])));
    auto subscriber = std::make_shared<Owned<z_owned_subscriber_t>>();
    check_result(z_declare_subscriber(get_open_session(), subscriber->out(), Key(read_string(info[0])).loan(),
                                      closure.move(), nullptr));
    return registry_->add(info.Env(), subscriber);
  }

  // (key, parts)
  Napi::Value put(Info info) {
    get_open_session();
    auto key = std::make_shared<Key>(read_string(info[0]));
    return send(info[1].As<Napi::Array>(), [session = session_, key](z_moved_bytes_t* payload) {
      z_put_options_t options;
      z_put_options_default(&options);
      options.congestion_control = Z_CONGESTION_CONTROL_BLOCK;
      return z_put(session->loan(), key->loan(), payload, &options);
    });
  }

  // (id)
  Napi::Value release(Info info) {
    if (registry_) registry_->release(info[0]);
    return info.Env().Undefined();
  }

  std::shared_ptr<Owned<z_owned_session_t>> session_;
  std::shared_ptr<std::atomic<bool>> is_open_;
  std::shared_ptr<Registry> registry_;  // declared last, so it is destroyed before the session
};

Napi::Object init(Napi::Env env, Napi::Object exports) {
  zc_try_init_log_from_env();  // RUST_LOG, as in every Zenoh program
  exports.Set("Session", Session::define_class(env));
  return exports;
}

}  // namespace

NODE_API_MODULE(mjgym_zenoh, init)

}  // namespace mjgym::zenoh
