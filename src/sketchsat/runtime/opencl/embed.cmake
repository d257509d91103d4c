# Writes OUTPUT, the C++ file that defines ListerProgram() as the bytes of the file INPUT.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE ".." "\\\\x\\0" bytes ${bytes})
file(WRITE ${OUTPUT} "#include \"sketchsat/runtime/opencl/lister.h\"

std::string_view sketchsat::ListerProgram() {
  static constexpr char kBytes[] = \"${bytes}\";
  return {kBytes, sizeof kBytes - 1};
}
")
