#include "sketchsat/runtime/opencl/devices.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace sketchsat {
namespace {

constexpr char kVariable[] = "SKETCHSAT_DEVICE";
constexpr char kPocl[] = "Portable Computing Language";
// Of platforms, and of the devices of one, as in generated host code.
constexpr cl_uint kMost = 32;

// The functions are looked up in the whole process, so that a simulator can stand in for them.
struct Api {
  template <typename Function>
  static Function* Find(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  }

  decltype(clGetPlatformIDs)* platforms = Find<decltype(clGetPlatformIDs)>("clGetPlatformIDs");
  decltype(clGetPlatformInfo)* platform = Find<decltype(clGetPlatformInfo)>("clGetPlatformInfo");
  decltype(clGetDeviceIDs)* devices = Find<decltype(clGetDeviceIDs)>("clGetDeviceIDs");
  decltype(clGetDeviceInfo)* device = Find<decltype(clGetDeviceInfo)>("clGetDeviceInfo");
};

using Text = std::array<char, 1024>;

// What the driver does not tell is zero.
template <typename Value, typename Query, typename Id>
Value Ask(Query* query, Id id, cl_uint what) {
  Value value{};
  return query(id, what, sizeof value, &value, nullptr) == CL_SUCCESS ? value : Value{};
}

Device Describe(const Api& api, cl_platform_id platform, cl_device_id id) {
  const auto type = Ask<cl_device_type>(api.device, id, CL_DEVICE_TYPE);
  const auto is = [&](cl_device_type bit) { return (type & bit) != 0; };
  return {.name = Ask<Text>(api.device, id, CL_DEVICE_NAME).data(),
          .platform = Ask<Text>(api.platform, platform, CL_PLATFORM_NAME).data(),
          .kind = is(CL_DEVICE_TYPE_CPU)   ? "CPU"
                  : is(CL_DEVICE_TYPE_GPU) ? "GPU"
                                           : "other",
          .compute_units = Ask<cl_uint>(api.device, id, CL_DEVICE_MAX_COMPUTE_UNITS),
          .group_items = Ask<size_t>(api.device, id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
          .local_bytes = Ask<cl_ulong>(api.device, id, CL_DEVICE_LOCAL_MEM_SIZE),
          .global_bytes = Ask<cl_ulong>(api.device, id, CL_DEVICE_GLOBAL_MEM_SIZE),
          .has_doubles = Ask<cl_device_fp_config>(api.device, id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0};
}

absl::Status NoDriver(absl::string_view why) {
  return absl::UnavailableError(absl::StrCat(
      why,
      "\nInstall your GPU's OpenCL driver, or PoCL for the CPU (`apt install pocl-opencl-icd`). "
      "`--emit opencl` and `--target interp` need none."));
}

}  // namespace

absl::StatusOr<std::vector<Device>> ListDevices() {
  // It stays loaded: drivers do not all survive being closed.
  dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL);
  const Api api;
  if (api.platforms == nullptr || api.platform == nullptr || api.devices == nullptr ||
      api.device == nullptr) {
    return NoDriver("OpenCL is not installed: there is no libOpenCL.so.1");
  }
  std::array<cl_platform_id, kMost> platforms{};
  cl_uint platform_count = 0;
  if (api.platforms(kMost, platforms.data(), &platform_count) != CL_SUCCESS) platform_count = 0;
  std::vector<Device> devices;
  for (cl_platform_id platform : std::span(platforms).first(std::min(platform_count, kMost))) {
    std::array<cl_device_id, kMost> ids{};
    cl_uint count = 0;
    if (api.devices(platform, CL_DEVICE_TYPE_ALL, kMost, ids.data(), &count) != CL_SUCCESS)
      continue;
    for (cl_device_id id : std::span(ids).first(std::min(count, kMost))) {
      devices.push_back(Describe(api, platform, id));
    }
  }
  if (devices.empty()) return NoDriver("there is no OpenCL device");
  return devices;
}

absl::StatusOr<size_t> ChooseDevice(std::span<const Device> devices, std::string wanted) {
  if (const char* set = std::getenv(kVariable); wanted.empty() && set != nullptr) wanted = set;
  size_t number = 0;
  const bool by_number = absl::SimpleAtoi(wanted, &number);
  const std::string part = absl::AsciiStrToLower(wanted.empty() ? "pocl" : wanted);
  std::string known;
  for (size_t i = 0; i < devices.size(); ++i) {
    const Device& device = devices[i];
    const std::string names =
        absl::AsciiStrToLower(absl::StrCat(device.name, "\n", device.platform, "\n", device.kind,
                                           device.platform == kPocl ? "\npocl" : ""));
    if (by_number ? i == number : absl::StrContains(names, part)) return i;
    absl::StrAppend(&known, "\n  ", i, ": ", device.name);
  }
  if (wanted.empty() && !devices.empty()) return 0;
  return absl::UnavailableError(
      absl::StrCat("no OpenCL device matches '", wanted, "'; there are:", known));
}

std::string DeviceVariable(size_t number) { return absl::StrCat(kVariable, "=", number); }

}  // namespace sketchsat
