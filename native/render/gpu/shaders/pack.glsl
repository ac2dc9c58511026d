// Dispatch 3, one invocation per output word: writes the frames to host memory, colours at 3 bytes a pixel.

layout(local_size_x = PACK_GROUP_SIZE) in;

void main() {
  uint word = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
  if (word >= FRAME.output_word_count) return;
  uint value;
  if (FRAME.output_kind == kOutputColor) {
    // Three words hold four pixels. The bytes past the last pixel are not read back.
    uint phase = word % 3u;
    uint pixel = word / 3u * 4u + phase;
    uint next = min(pixel + 1u, uint(FRAME.width * FRAME.height - 1));
    value = pixels[FRAME.first_pixel + pixel] >> 8u * phase | pixels[FRAME.first_pixel + next] << 24u - 8u * phase;
  } else {
    value = pixels[FRAME.first_pixel + word];
  }
  outputs[FRAME.first_output_word + word] = value;
}
