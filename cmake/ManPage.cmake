# Writes the man page PAGE from what PROGRAM says of itself, so that the two cannot disagree.

function(ask variable)
  execute_process(COMMAND ${PROGRAM} ${ARGN} OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

ask(version --version)
file(WRITE ${PAGE} ".TH SKETCHSAT 1 \"\" \"${version}\"\n" [[
.SH NAME
sketchsat \- turn an array program and a sketch of its loops into fast C, OpenCL or CUDA
.SH SYNOPSIS
.B sketchsat
.I command
.RI [ argument ...]
.SH DESCRIPTION
A program (.rise) says what to compute, and a sketch (.sketch) which loops are wanted.
Sketchsat searches by equality saturation for an equal program with those loops, and writes its code.
Results go to standard output and all else to standard error.
A file named \- is standard input or output.
.SH COMMANDS
]])

ask(overview --help)
string(REGEX MATCHALL "\n  [a-z]+" commands "${overview}")
foreach(command IN LISTS commands)
  string(STRIP "${command}" command)
  ask(help ${command} --help)
  file(APPEND ${PAGE} ".SS ${command}\n.nf\n${help}\n.fi\n")
endforeach()

file(APPEND ${PAGE} [[
.SH EXIT STATUS
.IP 0
Done.
.IP 1
A sketch was not reached, a proof was not found, a check failed, or the run was interrupted.
.IP 2
Bad input or usage.
.IP 3
The machine lacks something: a compiler, an OpenCL device, a GPU, memory, or room to write.
.SH ENVIRONMENT
.TP
.BR CC ", " CFLAGS
The C compiler of run and tune, and more flags for it.
.TP
.BR NVCC ", " NVCCFLAGS ", " CXX ", " CXXFLAGS
The same for the targets cuda and cuda-cpu.
.TP
.B OMP_NUM_THREADS
The threads of the generated code, unless \-\-threads is given.
.TP
.BR TMPDIR ", " XDG_CACHE_HOME
Where code is compiled, and where tune keeps its timings.
.SH SEE ALSO
The manual and the examples, which are installed in share/doc/sketchsat.
]])
