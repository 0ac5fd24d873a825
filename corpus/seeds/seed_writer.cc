#include "corpus/seeds/seed_writer.h"

#include <algorithm>
#include <cstdio>

namespace sanesym::corpus {

ChoiceStream ShortStream(uint64_t seed, size_t most_records) {
  ChoiceStream stream = StreamFromSeed(seed);
  stream.resize(std::min(stream.size(), most_records * kRecordBytes));
  return stream;
}

}  // namespace sanesym::corpus

int main(int argc, char** argv) {
  using namespace sanesym;
  if (argc != 3) {
    std::fprintf(stderr, "Usage: %s FOLDER FUZZER\n", argv[0]);
    return 2;
  }
  const Result<OutputDirectory> folder = OutputDirectory::Open(argv[1]);
  const Result<void> done =
      folder ? corpus::WriteSeeds(*folder, argv[2]) : std::unexpected(folder.error());
  if (!done) std::fprintf(stderr, "%s: %s\n", argv[0], done.error().message.c_str());
  return done ? 0 : 1;
}
