// Lists the OpenCL devices. It is a program of its own, in C, because a driver may bring newer
// versions of libraries that the optimizer has loaded already, such as TBB, and would then not load
// beside it. Here drivers meet what they meet in generated host code, and a crash harms nobody.
//
// Its arguments are the libraries of the installed drivers. It prints lines of fields with tabs
// between, among whatever the drivers print:
//
//   no-loader  why
//   device     name, platform, driver's version, kind, compute units, work-items of a group,
//              local bytes, global bytes, capabilities for doubles
//   failure    library, why
#define _GNU_SOURCE
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

// From <CL/cl.h>, so that building takes no OpenCL.
enum {
  CL_DEVICE_TYPE_CPU = 1 << 1,
  CL_DEVICE_TYPE_GPU = 1 << 2,
  CL_PLATFORM_NAME = 0x0902,
  CL_DEVICE_TYPE = 0x1000,
  CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
  CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
  CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
  CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
  CL_DEVICE_NAME = 0x102B,
  CL_DRIVER_VERSION = 0x102D,
  CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
};
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF
typedef int32_t GetPlatforms(uint32_t most, void** platforms, uint32_t* count);
typedef int32_t GetDevices(void* platform, uint64_t type, uint32_t most, void** devices,
                           uint32_t* count);
typedef int32_t GetInfo(void* object, uint32_t what, size_t size, void* value, size_t* written);

// Of platforms, and of the devices of one, as in generated host code.
enum { kMost = 32 };

static void PrintField(const char* text) {
  putchar('\t');
  for (; *text; ++text) putchar(*text == '\t' || *text == '\n' ? ' ' : *text);
}

static void PrintText(GetInfo* get, void* object, uint32_t what) {
  char text[1024] = "";
  get(object, what, sizeof text - 1, text, NULL);
  PrintField(text);
}

// What the driver does not tell is zero.
static uint64_t Number(GetInfo* get, void* device, uint32_t what) {
  union {
    uint64_t wide;
    uint32_t narrow;
  } value = {0};
  size_t size = 0;
  if (get(device, what, sizeof value, &value, &size) != 0) return 0;
  return size == sizeof value.narrow ? value.narrow : value.wide;
}

static void PrintDevice(GetInfo* of_platform, void* platform, GetInfo* of_device, void* device) {
  printf("\ndevice");
  PrintText(of_device, device, CL_DEVICE_NAME);
  PrintText(of_platform, platform, CL_PLATFORM_NAME);
  PrintText(of_device, device, CL_DRIVER_VERSION);
  const uint64_t type = Number(of_device, device, CL_DEVICE_TYPE);
  PrintField(type & CL_DEVICE_TYPE_CPU ? "CPU" : type & CL_DEVICE_TYPE_GPU ? "GPU" : "other");
  const uint32_t numbers[] = {CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_MAX_WORK_GROUP_SIZE,
                              CL_DEVICE_LOCAL_MEM_SIZE, CL_DEVICE_GLOBAL_MEM_SIZE,
                              CL_DEVICE_DOUBLE_FP_CONFIG};
  for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; ++i) {
    printf("\t%" PRIu64, Number(of_device, device, numbers[i]));
  }
  putchar('\n');
}

static void PrintDevices(void) {
  const char* why = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL) ? NULL : dlerror();
  if (why) {
    printf("\nno-loader");
    PrintField(why);
    return;
  }
  // The functions are looked up in the whole process, so that a simulator can stand in for them.
  GetPlatforms* get_platforms = (GetPlatforms*)dlsym(RTLD_DEFAULT, "clGetPlatformIDs");
  GetDevices* get_devices = (GetDevices*)dlsym(RTLD_DEFAULT, "clGetDeviceIDs");
  GetInfo* of_platform = (GetInfo*)dlsym(RTLD_DEFAULT, "clGetPlatformInfo");
  GetInfo* of_device = (GetInfo*)dlsym(RTLD_DEFAULT, "clGetDeviceInfo");

  void* platforms[kMost];
  uint32_t platform_count = 0;
  if (get_platforms(kMost, platforms, &platform_count) != 0) return;
  for (uint32_t p = 0; p < platform_count && p < kMost; ++p) {
    void* devices[kMost];
    uint32_t count = 0;
    if (get_devices(platforms[p], CL_DEVICE_TYPE_ALL, kMost, devices, &count) != 0) continue;
    for (uint32_t d = 0; d < count && d < kMost; ++d) {
      PrintDevice(of_platform, platforms[p], of_device, devices[d]);
    }
  }
}

int main(int argc, char** argv) {
  PrintDevices();
  for (int i = 1; i < argc; ++i) {
    if (dlopen(argv[i], RTLD_NOW)) continue;
    printf("\nfailure");
    PrintField(argv[i]);
    PrintField(dlerror());
  }
  return putchar('\n') == EOF || fflush(stdout) != 0;
}
