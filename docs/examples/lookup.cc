// c++ lookup.cc $(pkg-config --cflags --libs sanesym) -o lookup && ./lookup FILE ADDR
#include <sanesym/symbolizer.h>

#include <cstdio>
#include <cstdlib>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s FILE ADDR\n", argv[0]);
    return 2;
  }
  std::string error;
  const auto file = sanesym::Symbolizer::Open(argv[1], &error);
  if (!file) {
    std::fprintf(stderr, "%s: %s\n", argv[1], error.c_str());
    return 1;
  }

  const sanesym::ElfAddress address(std::strtoull(argv[2], nullptr, 16));
  if (const sanesym::Match match = file->Lookup(address)) {
    std::puts(sanesym::Demangle(match.name).c_str());
  } else {
    std::printf("?? (%s)\n", match.reason);
  }
}
