#include "render/gpu/pipeline.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <string>

#include "render/gpu/shader_sources.h"

namespace mjgym::render::gpu {
namespace {

using egl::Enum;
using egl::gl;

constexpr Enum kMajorVersion = 0x821B;
constexpr Enum kMinorVersion = 0x821C;
constexpr Enum kMaxStorageBlockSize = 0x90DE;
constexpr Enum kMaxTextureBufferSize = 0x8C2B;
constexpr Enum kStorageBuffer = 0x90D2;
constexpr Enum kStorageBarrier = 0x2000;
constexpr Enum kBufferUpdateBarrier = 0x0200;
constexpr Enum kMappedBufferBarrier = 0x4000;

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
constexpr std::size_t kPoolEntrySize = 16;
constexpr std::size_t kWordSize = sizeof(uint);
constexpr std::size_t kMaxGroupCount = 65535;  // along one axis of a dispatch

// docs/gpu-renderer.md states these limits. A submission stays within the budgets unless it has one frame.
constexpr std::size_t kMaxBufferSize = 512 * kMebibyte;
constexpr std::size_t kMaxHeapSize = 2048 * kMebibyte;
constexpr std::size_t kMaxTriangleCount = kMaxGroupCount * kSetupGroupSize;  // per frame
constexpr std::size_t kInitialTriangleBudget = std::size_t{32} << 20U;
constexpr std::size_t kBufferBudget = 64 * kMebibyte;  // for cells, for pixels and for records
constexpr std::size_t kInitialPoolSize = 32 * kMebibyte;

std::size_t get_integer(Enum name) {
  std::int64_t value = 0;
  gl().get_integer64(name, &value);
  return value;
}

std::size_t get_max_buffer_size() {
  egl::clear_gl_errors();
  egl::Int major = 0;
  egl::Int minor = 0;
  gl().get_integer(kMajorVersion, &major);
  gl().get_integer(kMinorVersion, &minor);
  if (std::pair(major, minor) < std::pair(4, 3)) {
    throw std::runtime_error("The gpu renderer needs OpenGL 4.3 or later, and this device has " +
                             std::to_string(major) + "." + std::to_string(minor) +
                             ". Update its driver, or use the cpu renderer.");
  }
  return std::min(get_integer(kMaxStorageBlockSize), kMaxBufferSize);
}

std::size_t divide_up(std::size_t count, std::size_t divisor) { return (count + divisor - 1) / divisor; }

[[noreturn]] void throw_too_large(const std::string& limit) {
  throw std::runtime_error("One frame exceeds the gpu renderer's limit of " + limit +
                           ". Draw a smaller image or scene, or use the cpu renderer.");
}

const uint* get_status(const EncodedFrame& frame, const Transfer& transfer) {
  return reinterpret_cast<const uint*>(transfer.readback.data()) + frame.record.first_status;
}

}  // namespace

// The elements that some frames take in each buffer.
struct Pipeline::Sizes {
  std::size_t frames = 0;
  std::size_t items = 0;
  std::size_t draws = 0;
  std::size_t triangles = 0;
  std::size_t cells = std::size_t{kPoolPartitionCount} * kPoolCounterStride;
  std::size_t pixels = 0;
  std::size_t output_words = 0;

  void add(const EncodedFrame& frame) {
    ++frames;
    items += frame.items.size();
    draws += frame.draws.size();
    triangles += frame.triangle_count;
    cells += frame.cell_count;
    pixels += frame.get_pixel_count();
    output_words += frame.record.output_word_count;
  }

  [[nodiscard]] std::size_t get_status_words() const { return frames + draws; }

  [[nodiscard]] std::size_t get_record_bytes() const {
    return frames * sizeof(FrameRecord) + items * sizeof(ItemRecord) + draws * sizeof(DrawRecord);
  }
};

Pipeline::Pipeline()
    : max_buffer_size_(get_max_buffer_size()),
      setup_(get_setup_source()),
      draw_(get_draw_source()),
      pack_(get_pack_source()),
      heap_(std::min(get_integer(kMaxTextureBufferSize) * sizeof(vec4), kMaxHeapSize)),
      pool_size_(kInitialPoolSize),
      triangle_budget_(kInitialTriangleBudget) {}

std::size_t Pipeline::count_fitting_frames(std::span<EncodedFrame* const> frames) const {
  Sizes sizes;
  for (const EncodedFrame* frame : frames.first(std::min(frames.size(), kMaxFrameCount))) {
    sizes.add(*frame);
    const std::size_t pixel_bytes = (sizes.get_status_words() + sizes.pixels) * kWordSize;
    const std::size_t other_bytes =
        std::max({pixel_bytes, sizes.cells * kWordSize, sizes.get_record_bytes()});
    if (sizes.frames == 1) {
      if (sizes.triangles > kMaxTriangleCount)
        throw_too_large(std::to_string(kMaxTriangleCount) + " triangles in all passes");
      if (other_bytes > max_buffer_size_) throw_too_large(format_mebibytes(max_buffer_size_) + " of pixels");
    } else if (sizes.triangles > triangle_budget_ || other_bytes > kBufferBudget) {
      return sizes.frames - 1;
    }
  }
  return sizes.frames;
}

std::size_t Pipeline::submit(std::span<EncodedFrame* const> frames, Transfer& transfer) {
  egl::clear_gl_errors();  // the egl renderer shares the context
  frames = frames.first(count_fitting_frames(frames));
  while (!heap_.resolve_addresses(frames)) {
    if (frames.size() == 1) throw_too_large(format_mebibytes(heap_.size()) + " of meshes and textures");
    frames = frames.first(frames.size() / 2);
  }

  Sizes sizes;
  for (const EncodedFrame* frame : frames) sizes.add(*frame);
  const std::size_t status_bytes = sizes.get_status_words() * kWordSize;
  const std::size_t readback_bytes = status_bytes + sizes.output_words * kWordSize;
  buffers_[kPool].reserve(pool_size_, max_buffer_size_);
  buffers_[kCells].reserve(sizes.cells * kWordSize, max_buffer_size_);
  buffers_[kPixels].reserve(status_bytes + sizes.pixels * kWordSize, max_buffer_size_);
  transfer.readback.reserve(readback_bytes, max_buffer_size_);
  std::memset(transfer.readback.data(), 0, status_bytes);  // a lost device leaves it so
  upload_records(frames, sizes, transfer);
  buffers_[kCells].clear(sizes.cells * kWordSize);
  buffers_[kPixels].clear(status_bytes);

  for (Enum binding = 0; binding < kBindingCount; ++binding)
    gl().bind_buffer_base(kStorageBuffer, binding, buffers_[binding].name());
  gl().bind_buffer_base(kStorageBuffer, kBindingCount, transfer.readback.name());
  heap_.bind();

  // Each dispatch has the size of the largest frame, and z selects the frame.
  const auto count_groups = [&](auto field, std::size_t group_size) {
    std::size_t count = 1;
    for (const EncodedFrame* frame : frames)
      count = std::max(count, divide_up(frame->record.*field, group_size));
    return count;
  };
  setup_.use();
  gl().uniform_unsigned(0, pool_size_ / kPoolEntrySize / kPoolPartitionCount);
  dispatch(setup_, count_groups(&FrameRecord::triangle_count, kSetupGroupSize), 1, frames.size());
  dispatch(draw_, count_groups(&FrameRecord::width, kTileWidth),
           count_groups(&FrameRecord::height, kTileHeight), frames.size());
  const std::size_t pack_groups = count_groups(&FrameRecord::output_word_count, kPackGroupSize);
  const std::size_t pack_rows = divide_up(pack_groups, kMaxGroupCount);
  dispatch(pack_, divide_up(pack_groups, pack_rows), pack_rows, frames.size());
  gl().use_program(0);
  gl().memory_barrier(kBufferUpdateBarrier | kMappedBufferBarrier);
  transfer.readback.copy_from(buffers_[kPixels], 0, 0, status_bytes);
  transfer.fence = std::make_unique<Fence>();
  check_gl_errors("submitting " + std::to_string(frames.size()) + " frames");

  transfer.frame_count = frames.size();
  transfer.triangle_count = sizes.triangles;
  transfer.pool_size = pool_size_;
  statistics_.frame_count += frames.size();
  ++statistics_.submission_count;
  statistics_.record_bytes += sizes.get_record_bytes();
  statistics_.readback_bytes += readback_bytes;
  return frames.size();
}

void Pipeline::upload_records(std::span<EncodedFrame* const> frames, const Sizes& sizes, Transfer& transfer) {
  const std::array<std::size_t, 3> bytes{sizes.frames * sizeof(FrameRecord), sizes.items * sizeof(ItemRecord),
                                         sizes.draws * sizeof(DrawRecord)};
  const std::array<std::size_t, 3> offsets{0, bytes[kFrames], bytes[kFrames] + bytes[kItems]};
  transfer.upload.reserve(sizes.get_record_bytes(), max_buffer_size_);
  const auto get_section = [&](Binding binding) { return transfer.upload.data() + offsets[binding]; };

  Sizes before;
  for (EncodedFrame* frame : frames) {
    FrameRecord& record = frame->record;
    record.first_item = before.items;
    record.first_draw = before.draws;
    record.first_cell = before.cells;
    record.first_status = before.get_status_words();
    record.first_pixel = sizes.get_status_words() + before.pixels;
    record.first_output_word = sizes.get_status_words() + before.output_words;
    reinterpret_cast<FrameRecord*>(get_section(kFrames))[before.frames] = record;
    std::ranges::copy(frame->items, reinterpret_cast<ItemRecord*>(get_section(kItems)) + before.items);
    std::ranges::copy(frame->draws, reinterpret_cast<DrawRecord*>(get_section(kDraws)) + before.draws);
    before.add(*frame);
  }
  for (const Binding binding : {kFrames, kItems, kDraws}) {
    buffers_[binding].reserve(bytes[binding], max_buffer_size_);
    buffers_[binding].copy_from(transfer.upload, offsets[binding], 0, bytes[binding]);
  }
}

void Pipeline::dispatch(const ComputeProgram& program, std::size_t x, std::size_t y,
                        std::size_t frame_count) {
  program.use();
  gl().dispatch_compute(x, y, frame_count);
  gl().memory_barrier(kStorageBarrier);
  ++statistics_.dispatch_count;
}

bool Pipeline::check_frame(const EncodedFrame& frame, const Transfer& transfer) {
  const uint* status = get_status(frame, transfer);
  if ((status[0] & kStatusDrawn) == 0) throw_device_lost();
  if ((status[0] & kStatusLoopLimit) != 0) {
    throw std::runtime_error(
        "Too many triangles overlap at one pixel for this device's limit on loops. Use a GPU, or the cpu "
        "renderer.");
  }
  if ((status[0] & kStatusPoolOverflow) != 0) {
    if (transfer.pool_size < max_buffer_size_) {
      pool_size_ = std::max(pool_size_, std::min(2 * transfer.pool_size, max_buffer_size_));
    } else if (transfer.frame_count > 1) {
      triangle_budget_ = std::min(triangle_budget_, transfer.triangle_count * 3 / 4);
    } else {
      throw_too_large(format_mebibytes(max_buffer_size_) + " of projected triangles");
    }
  }
  for (std::size_t draw = 0; (status[0] & kStatusMissingLevel) != 0 && draw < frame.draws.size(); ++draw) {
    if (status[1 + draw] != 0)
      heap_.require_level(frame.sources[draw]->texture, std::countr_zero(status[1 + draw]));
  }
  return status[0] == kStatusDrawn;
}

std::span<const std::byte> Pipeline::get_output(const EncodedFrame& frame, const Transfer& transfer) {
  return {transfer.readback.data() + frame.record.first_output_word * kWordSize,
          frame.get_pixel_count() * (frame.record.output_kind == kOutputColor ? 3 : kWordSize)};
}

Statistics Pipeline::get_statistics() const {
  Statistics statistics = statistics_;
  statistics.asset_bytes = heap_.uploaded_bytes();
  statistics.device_memory = heap_.size();
  for (const Buffer& buffer : buffers_) statistics.device_memory += buffer.size();
  return statistics;
}

}  // namespace mjgym::render::gpu
