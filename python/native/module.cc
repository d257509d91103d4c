// sketchsat._core. Its types are declared in python/sketchsat/_core.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "python/native/caller.h"
#include "python/native/errors.h"
#include "python/native/request.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/runtime/cuda/code.h"
#include "sketchsat/runtime/cuda/emulator.h"
#include "sketchsat/runtime/kernel.h"

namespace sketchsat::python {
namespace {

namespace nb = nanobind;

// A message may quote a file or a compiler, whose bytes need not be UTF-8.
nb::object TextOf(std::string_view bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

std::string StringOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// A name and a text, both bytes.
Source SourceFrom(nb::handle source) {
  return {StringOf(nb::cast<nb::bytes>(source[0])), StringOf(nb::cast<nb::bytes>(source[1]))};
}

std::vector<Source> SourcesFrom(nb::handle sources) {
  std::vector<Source> result;
  for (const nb::handle source : sources) result.push_back(SourceFrom(source));
  return result;
}

// From a sketchsat._request.Request, which has checked its fields.
Request RequestFrom(nb::handle request) {
  const nb::object machine = request.attr("machine");
  return {.program = SourceFrom(request.attr("program")),
          .entry = nb::cast<std::string>(request.attr("entry")),
          .sketches = SourcesFrom(request.attr("sketches")),
          .choose_loops = nb::cast<bool>(request.attr("choose_loops")),
          .rules = SourcesFrom(request.attr("rules")),
          .params = nb::cast<SizeValues>(request.attr("params")),
          .estimates = nb::cast<SizeValues>(request.attr("estimates")),
          .target = nb::cast<Target>(request.attr("target")),
          .machine = machine.is_none() ? std::nullopt : std::optional(SourceFrom(machine)),
          .cores = nb::cast<std::optional<int>>(request.attr("cores")),
          .time_limit = nb::cast<double>(request.attr("time_limit")),
          .passing = {.strided = nb::cast<std::vector<std::string>>(request.attr("strided")),
                      .in_place = nb::cast<std::vector<std::string>>(request.attr("in_place"))},
          .headers = SourcesFrom(request.attr("headers"))};
}

void DefineError(nb::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc(
      "sketchsat.Error", "Bad input, a sketch that was not reached, or a lack of the machine's.",
      nullptr, nullptr);
  module.attr("Error") = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          PyErr_SetObject(static_cast<PyObject*>(python_type), TextOf(error.what()).ptr());
        }
      },
      type);
}

void DefineSearch(nb::module_& module) {
  nb::enum_<Target>(module, "Target")
      .value("automatic", Target::kAutomatic)
      .value("c", Target::kC)
      .value("opencl", Target::kOpenCl)
      .value("interp", Target::kInterpreter)
      .value("cuda", Target::kCuda)
      .value("cuda_cpu", Target::kCudaOnCpu);

  nb::class_<Found>(module, "Found")
      .def("check_sizes", [](const Found& found,
                             const SizeValues& sizes) { Check(CheckSizes(found.program, sizes)); })
      .def_ro("target", &Found::target)
      .def_ro("code", &Found::code)
      .def_ro("sketch", &Found::sketch)
      .def_ro("proposals", &Found::proposals)
      .def_ro("machine", &Found::machine)
      .def_prop_ro("name", [](const Found& found) { return found.program.name; })
      .def_prop_ro("sizes", [](const Found& found) { return found.program.sizes; })
      .def_prop_ro("page", [](const Found& found) { return TextOf(found.page); })
      .def_prop_ro("entry_point",
                   [](const Found& found) { return EntryPoint(found.signature, found.target); })
      .def_prop_ro("result", [](const Found& found) { return found.program.body->type.ToString(); })
      .def_prop_ro("parameters",
                   [](const Found& found) {
                     nb::dict types;
                     for (const Input& input : found.program.inputs) {
                       types[input.name.c_str()] = input.type.ToString();
                     }
                     return types;
                   })
      .def_prop_ro("warnings",
                   [](const Found& found) {
                     nb::list texts;
                     for (const std::string& warning : found.warnings)
                       texts.append(TextOf(warning));
                     return texts;
                   })
      .def_prop_ro("knobs", [](const Found& found) {
        nb::dict values;
        for (const Knob& knob : found.knobs) values[knob.name.c_str()] = knob.values;
        return values;
      });

  module.def("find", [](nb::handle request, bool with_page) {
    return Find(RequestFrom(request), with_page);
  });
  module.def("measure",
             [](nb::handle request, const SizeValues& sizes, int threads, double seconds) {
               return Measure(RequestFrom(request), sizes, threads, seconds);
             });
  module.def("device_identity", DeviceIdentity);
}

void DefineCalls(nb::module_& module) {
  module.def("compiler", [](Target target) {
    if (target == Target::kCuda) return CudaCompiler();
    return target == Target::kCudaOnCpu ? CudaOnCpuCompiler() : DefaultCompiler();
  });
  module.def("emulator_headers", [] {
    std::map<std::string, std::string> headers;
    for (const Source& header : EmulatorHeaders()) headers[header.name] = header.text;
    return headers;
  });
  module.def("libraries", DefaultLibraries);
  module.def("run_command", [](const std::vector<std::string>& command,
                               const std::vector<std::string>& environment) {
    const auto [ok, output] = RunCommand(command, environment);
    return nb::make_tuple(ok, TextOf(output));
  });

  const nb::class_<Function> function(module, "Function");
  module.def("load", [](const Found& found, const std::string& path) {
    return LoadFunction(path, found.signature, found.target);
  });
  module.def("interpreted", [](const Found& found) {
    return InterpretedFunction(found.program, found.signature);
  });

  nb::class_<Caller>(module, "Caller")
      .def("__init__",
           [](Caller* self, const Found& found, const Function& dense) {
             new (self) Caller(Interface(found.program), dense);
           })
      .def("__call__",
           [](nb::pointer_and_handle<Caller> self, const nb::args& arguments,
              const nb::kwargs& keywords) { return self.p->Call(self.h, arguments, keywords); });
}

}  // namespace
}  // namespace sketchsat::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  // A kernel that a daemon thread or a cache still holds at exit is no leak worth a message.
  nanobind::set_leak_warnings(false);
  module.attr("version") = SKETCHSAT_VERSION;
  sketchsat::python::DefineError(module);
  sketchsat::python::DefineSearch(module);
  sketchsat::python::DefineCalls(module);
  sketchsat::python::PrepareForForks();
}
