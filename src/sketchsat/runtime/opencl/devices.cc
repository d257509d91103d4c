#include "sketchsat/runtime/opencl/devices.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/os/os.h"
#include "sketchsat/runtime/files.h"
#include "sketchsat/runtime/opencl/lister.h"

namespace sketchsat {
namespace {

constexpr char kVariable[] = "SKETCHSAT_DEVICE";
constexpr char kPocl[] = "Portable Computing Language";
constexpr char kInstallDriver[] =
    "\nInstall your GPU's OpenCL driver, or PoCL for the CPU (`apt install pocl-opencl-icd`).";

// The libraries that OpenCL's loader tries. It skips those that do not load, and says nothing.
std::vector<std::string> InstalledDrivers() {
  namespace fs = std::filesystem;
  const fs::path usual = VariableOr("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  // A folder of .icd files, one such file, or a library.
  const fs::path vendors = VariableOr("OCL_ICD_VENDORS", usual);
  std::vector<std::string> drivers;
  const auto add = [&](const fs::path& file) {
    const std::string text = ReadFile(file, size_t{1} << 20).value_or("");
    if (!text.empty()) drivers.emplace_back(absl::StripAsciiWhitespace(text));
  };
  std::error_code error;
  if (fs::is_directory(vendors, error)) {
    for (fs::directory_iterator at(vendors, error), end; at != end; at.increment(error)) {
      if (at->path().extension() == ".icd") add(at->path());
    }
  } else if (vendors.extension() == ".icd") {
    add(fs::exists(usual / vendors, error) ? usual / vendors : vendors);
  } else if (absl::StrContains(vendors.filename().native(), ".so")) {
    drivers.push_back(vendors);
  }
  return drivers;
}

// The lister is inside the library, which so has no file to find.
absl::StatusOr<ProcessResult> RunLister(const ProcessOptions& options) {
  const os::TransientProgram lister(ListerProgram());
  if (lister.error() != 0) return SystemError("list the OpenCL devices", lister.error());
  std::vector<std::string> command = InstalledDrivers();
  command.insert(command.begin(), lister.path());
  return RunProcess(command, options);
}

uint64_t NumberIn(const std::string& field) { return std::strtoull(field.c_str(), nullptr, 10); }

std::string Failures(const DeviceList& list) {
  std::string text;
  for (const std::string& failure : list.failures) absl::StrAppend(&text, "\n", failure);
  return text;
}

}  // namespace

absl::StatusOr<DeviceList> ListDevices(const ProcessOptions& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(const ProcessResult result, RunLister(options));
  if (!result.ok()) {
    return absl::UnavailableError(absl::StrCat("an OpenCL driver ",
                                               result.signal != 0 ? "crashed" : "failed",
                                               " when asked for its devices\n", result.output));
  }
  DeviceList list;
  for (const absl::string_view line : absl::StrSplit(result.output, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    if (fields[0] == "no-loader" && fields.size() == 2) {
      return absl::UnavailableError("OpenCL is not installed: " + fields[1] + kInstallDriver);
    }
    if (fields[0] == "failure" && fields.size() == 3) {
      list.failures.push_back("the OpenCL driver '" + fields[1] + "' does not load: " + fields[2]);
    } else if (fields[0] == "device" && fields.size() == 10) {
      list.devices.push_back({.name = fields[1],
                              .platform = fields[2],
                              .driver_version = fields[3],
                              .kind = fields[4],
                              .compute_units = NumberIn(fields[5]),
                              .group_items = NumberIn(fields[6]),
                              .local_bytes = NumberIn(fields[7]),
                              .global_bytes = NumberIn(fields[8]),
                              .has_doubles = NumberIn(fields[9]) != 0});
    }
  }
  if (const auto number = ChooseDevice(list, ""); number.ok()) list.preferred = *number;
  if (!list.devices.empty()) return list;
  return absl::UnavailableError("there is no OpenCL device" +
                                (list.failures.empty() ? kInstallDriver : Failures(list)));
}

std::string Identity(const Device& device) {
  return absl::StrCat(device.name, "\n", device.platform, "\n", device.driver_version, "\n",
                      device.compute_units, " ", device.group_items, " ", device.local_bytes);
}

absl::StatusOr<size_t> ChooseDevice(const DeviceList& list, std::string wanted) {
  const std::vector<Device>& devices = list.devices;
  if (wanted.empty()) wanted = VariableOr(kVariable);
  const auto gpu = std::ranges::find(devices, "GPU", &Device::kind);
  if (wanted.empty() && gpu != devices.end()) return gpu - devices.begin();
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
      absl::StrCat("no OpenCL device matches '", wanted, "'; there are:", known, Failures(list)));
}

std::string DeviceVariable(size_t number) { return absl::StrCat(kVariable, "=", number); }

}  // namespace sketchsat
