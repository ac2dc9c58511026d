// A libEGL.so.1 that forwards to the system's, for gpu-device.test.js. It counts OpenGL calls and injects failures.
// PROXY_TARGET: the real library. PROXY_GPUS: lists device 0 that many times, as GPUs.
// PROXY_NAME: replaces the device name. PROXY_COUNT: prints the dispatches and waits at exit.
// PROXY_FAULT, read on each call: "memory", "fence", "dispatch" or "version".
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned pending_error, dispatch_count, wait_count;

static void* resolve(const char* name) {
  void* library = dlopen(getenv("PROXY_TARGET"), RTLD_NOW);
  return ((void* (*)(const char*))dlsym(library, "eglGetProcAddress"))(name);
}

static int has_fault(const char* name) {
  const char* fault = getenv("PROXY_FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

#define FORWARD(function, ...) ((__typeof__(&proxy_##function))resolve(#function))(__VA_ARGS__)

static void proxy_glBufferStorage(unsigned target, ptrdiff_t size, const void* data, unsigned flags) {
  if (has_fault("memory")) pending_error = 0x0505;  // GL_OUT_OF_MEMORY
  if (pending_error == 0) FORWARD(glBufferStorage, target, size, data, flags);
}

static unsigned proxy_glGetError(void) {
  const unsigned error = pending_error;
  pending_error = 0;
  return error != 0 ? error : FORWARD(glGetError);
}

static void proxy_glDispatchCompute(unsigned x, unsigned y, unsigned z) {
  ++dispatch_count;
  if (!has_fault("dispatch")) FORWARD(glDispatchCompute, x, y, z);
}

static unsigned proxy_glClientWaitSync(void* sync, unsigned flags, uint64_t timeout) {
  ++wait_count;
  return has_fault("fence") ? 0x911D /* GL_WAIT_FAILED */ : FORWARD(glClientWaitSync, sync, flags, timeout);
}

static void proxy_glGetIntegerv(unsigned name, int* value) {
  FORWARD(glGetIntegerv, name, value);
  if (has_fault("version") && name == 0x821B /* GL_MAJOR_VERSION */) *value = 3;
}

static unsigned proxy_eglQueryDevicesEXT(int capacity, void** devices, int* count) {
  if (getenv("PROXY_GPUS") == NULL) return FORWARD(eglQueryDevicesEXT, capacity, devices, count);
  for (int index = 0; index < capacity; ++index) FORWARD(eglQueryDevicesEXT, 1, devices + index, count);
  *count = atoi(getenv("PROXY_GPUS"));
  return 1;
}

static const char* proxy_eglQueryDeviceStringEXT(void* device, int name) {
  return getenv("PROXY_GPUS") != NULL ? "" : FORWARD(eglQueryDeviceStringEXT, device, name);
}

static const char* proxy_glGetString(unsigned name) {
  const char* renamed = getenv("PROXY_NAME");
  return renamed != NULL && name == 0x1F01 /* GL_RENDERER */ ? renamed : FORWARD(glGetString, name);
}

void* eglGetProcAddress(const char* name) {
#define INTERCEPT(function) \
  if (strcmp(name, #function) == 0) return proxy_##function
  INTERCEPT(glBufferStorage);
  INTERCEPT(glGetError);
  INTERCEPT(glDispatchCompute);
  INTERCEPT(glClientWaitSync);
  INTERCEPT(glGetIntegerv);
  INTERCEPT(glGetString);
  INTERCEPT(eglQueryDevicesEXT);
  INTERCEPT(eglQueryDeviceStringEXT);
  return resolve(name);
}

__attribute__((destructor)) static void print_counts(void) {
  if (getenv("PROXY_COUNT") != NULL) fprintf(stderr, "[%u, %u]", dispatch_count, wait_count);
}
