// The constants of the jitdump format, from its specification in Linux's
// tools/perf/Documentation/jitdump-specification.txt.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sanesym::jitdump {

inline constexpr uint32_t kMagic = 0x4a695444;
inline constexpr uint32_t kVersion = 1;
inline constexpr size_t kHeaderBytes = 40;
inline constexpr size_t kRecordHeaderBytes = 16;
inline constexpr uint64_t kCpuCounterFlag = 1;

enum RecordKind : uint32_t { kLoad = 0, kMove = 1, kLines = 2, kClose = 3, kUnwinding = 4 };

// Two things that writers do and the specification leaves out: what V8 puts in the header's
// padding, and the file name that means "as in the entry before".
inline constexpr uint32_t kV8Signature = 0xdeadbeef;
inline constexpr std::string_view kSameFile = "\xff";

}  // namespace sanesym::jitdump
