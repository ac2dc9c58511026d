// Transfers message bytes between JavaScript and Zenoh.
#pragma once

#include <napi.h>

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <vector>

#include "common/huge_pages.h"
#include "owned.h"

namespace mjgym::zenoh {

using ByteSpans = std::vector<std::span<uint8_t>>;

// The bytes of each Uint8Array in `array`, which the caller keeps alive and unchanged.
inline ByteSpans get_byte_spans(const Napi::Array& array) {
  ByteSpans parts;
  for (uint32_t index = 0; index < array.Length(); ++index) {
    auto part = array.Get(index).As<Napi::Uint8Array>();
    if (part.ByteLength() > 0) parts.emplace_back(part.Data(), part.ByteLength());
  }
  return parts;
}

// Passes `parts` to `send` as one payload without copying, and blocks until Zenoh releases them.
inline void send_without_copy(const ByteSpans& parts,
                              const std::function<z_result_t(z_moved_bytes_t*)>& send) {
  using ReleaseSignal =
      std::shared_ptr<std::promise<void>>;  // destroying the last owner makes the future ready
  ReleaseSignal release_signal = std::make_shared<std::promise<void>>();
  const std::future<void> released = release_signal->get_future();
  z_result_t result = Z_OK;
  {
    Owned<z_owned_bytes_writer_t> writer;
    z_bytes_writer_empty(writer.out());
    for (const std::span<uint8_t> part : parts) {
      Owned<z_owned_bytes_t> slice;
      auto on_release = [](void* /*data*/, void* context) { delete static_cast<ReleaseSignal*>(context); };
      z_bytes_from_buf(slice.out(), part.data(), part.size(), on_release, new ReleaseSignal(release_signal));
      z_bytes_writer_append(writer.loan_mut(), slice.move());
    }
    Owned<z_owned_bytes_t> payload;
    z_bytes_writer_finish(writer.move(), payload.out());
    result = send(payload.move());
  }
  release_signal.reset();
  released.wait();
  check_result(result);
}

// Copies up to the length of `target`. A null `bytes` is an empty payload.
inline void copy_payload(const z_loaned_bytes_t* bytes, Napi::Uint8Array target) {
  if (bytes == nullptr || target.ByteLength() == 0) return;
  prefer_huge_pages(target.Data(), target.ByteLength());
  z_bytes_reader_t reader = z_bytes_get_reader(bytes);
  z_bytes_reader_read(&reader, target.Data(), target.ByteLength());
}

inline Napi::Uint8Array to_buffer(Napi::Env env, const z_loaned_bytes_t* bytes) {
  auto buffer = Napi::Uint8Array::New(env, bytes != nullptr ? z_bytes_len(bytes) : 0);
  copy_payload(bytes, buffer);
  return buffer;
}

}  // namespace mjgym::zenoh
