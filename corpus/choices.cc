#include "corpus/choices.h"

#include <algorithm>
#include <charconv>

namespace sanesym::corpus {

bool Choices::NextRecord() {
  record_ = rest_.first(++records_ > kMaxRecords ? 0 : std::min(rest_.size(), kRecordBytes));
  rest_ = rest_.subspan(record_.size());
  return !record_.empty();
}

uint64_t Choices::Below(uint64_t count) {
  if (record_.empty()) return 0;
  const uint8_t byte = record_.front();
  record_ = record_.subspan(1);
  return byte % count;
}

uint64_t NextRandom(uint64_t& state) {
  uint64_t mixed = state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

ChoiceStream StreamFromSeed(uint64_t seed) {
  constexpr size_t kFewestRecords = 4;
  constexpr size_t kSpread = 20;
  ChoiceStream stream((kFewestRecords + NextRandom(seed) % kSpread) * kRecordBytes);
  for (uint8_t& byte : stream) byte = NextRandom(seed);
  return stream;
}

std::vector<ChoiceStream> SimplerStreams(const ChoiceStream& stream) {
  std::vector<ChoiceStream> simpler;
  const size_t records = (stream.size() + kRecordBytes - 1) / kRecordBytes;
  const auto at = [](ChoiceStream& bytes, size_t index) {
    return bytes.begin() + std::min(index, bytes.size());
  };
  // The first record describes the file, and stays first.
  for (size_t count = records / 2; count != 0; count /= 2) {
    for (size_t first = 1; first < records; first += count) {
      ChoiceStream& shorter = simpler.emplace_back(stream);
      shorter.erase(at(shorter, first * kRecordBytes), at(shorter, (first + count) * kRecordBytes));
    }
  }
  for (const size_t count : {kRecordBytes, kRecordBytes / 5, size_t{1}}) {
    for (size_t first = 0; first < stream.size(); first += count) {
      ChoiceStream plainer = stream;
      std::fill(at(plainer, first), at(plainer, first + count), 0);
      if (plainer != stream) simpler.push_back(std::move(plainer));
    }
  }
  return simpler;
}

Result<ChoiceStream> StreamFromHex(std::string_view hex) {
  if (hex.size() % 2 != 0 || hex.find_first_not_of("0123456789abcdefABCDEF") != hex.npos) {
    return Fail("choices must be pairs of hexadecimal digits");
  }
  ChoiceStream stream(hex.size() / 2);
  for (size_t index = 0; index < stream.size(); ++index) {
    const char* pair = &hex[2 * index];
    std::from_chars(pair, pair + 2, stream[index], 16);
  }
  return stream;
}

}  // namespace sanesym::corpus
