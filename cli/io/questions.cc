#include "cli/io/questions.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "cli/io/input.h"
#include "cli/io/ordered_output.h"
#include "core/base/big_vector.h"
#include "core/base/parallel.h"
#include "core/base/text.h"

namespace sanesym::cli {
namespace {

constexpr size_t kReadBytes = 32 << 10;
// More addresses than the symbolizer answers at a time, so it can tell a long input from a short.
constexpr size_t kLargeBatchBytes = 5 << 19;
constexpr size_t kWorthThreads = 2 << 10;

// Whole lines of the input.
struct Chunk {
  BigVector<char> text;
  std::vector<std::string_view> lines;
  size_t line_count = 0;
  uint64_t first_number = 1;
  // Its place among the chunks, and so in the output.
  uint64_t index = 0;
};

// Lines are so short that searching for each one's end would cost more than parsing it.
void SplitLines(Chunk& chunk) {
  const char* const text = chunk.text.data();
  const size_t size = chunk.text.size();
  chunk.lines.resize(chunk.line_count);
  std::string_view* next = chunk.lines.data();
  size_t begin = 0;
  const auto end_line = [&](size_t end) {
    *next++ = {text + begin, std::min(end - begin, kMaxLineBytes)};
    begin = end + 1;
  };
  size_t at = 0;
#ifdef __clang__  // GCC has no vectors of bits.
  if constexpr (std::endian::native == std::endian::little) {
    using Block = char __attribute__((ext_vector_type(64)));
    using Flags = bool __attribute__((ext_vector_type(64)));
    for (; at + sizeof(Block) <= size; at += sizeof(Block)) {
      Block block;
      std::memcpy(&block, text + at, sizeof block);
      auto ends = std::bit_cast<uint64_t>(__builtin_convertvector(block == '\n', Flags));
      for (; ends != 0; ends &= ends - 1) end_line(at + std::countr_zero(ends));
    }
  }
#endif
  for (; at < size; ++at) {
    if (text[at] == '\n') end_line(at);
  }
}

class ChunkReader {
 public:
  // Waits for at least one line. False at the end of the input.
  Result<bool> Next(Chunk& chunk, bool wants_large) {
    chunk.text.assign(partial_.begin(), partial_.end());
    size_t whole = 0;
    // A client that waits for its answers sends little at a time.
    const auto gathers = [&] {
      return wants_large && whole >= kWorthThreads && chunk.text.size() < kLargeBatchBytes &&
             IsAboutToBeReadable(STDIN_FILENO);
    };
    while (!ended_ && (whole == 0 || gathers())) {
      const size_t old_size = std::min(chunk.text.size(), whole + kMaxLineBytes);
      chunk.text.resize(old_size + kReadBytes);
      const Result<size_t> count = ReadInput(std::span(chunk.text).subspan(old_size));
      SANESYM_TRY(count);
      chunk.text.resize(old_size + *count);
      ended_ = *count == 0;
      if (ended_ && old_size != whole) chunk.text.push_back('\n');
      whole = std::string_view(chunk.text).rfind('\n') + 1;
    }
    partial_ = std::string_view(chunk.text).substr(whole);
    chunk.text.resize(whole);
    if (whole == 0) return false;
    if (next_index_ == 0) SANESYM_TRY(RemoveByteOrderMark(chunk.text));
    chunk.first_number = next_number_;
    chunk.index = next_index_++;
    chunk.line_count = CountLines(chunk.text);
    next_number_ += chunk.line_count;
    return true;
  }

 private:
  static Result<void> RemoveByteOrderMark(BigVector<char>& text) {
    const std::string_view whole(text);
    if (IsUtf16(whole)) return Fail("standard input {}", kUtf16Advice);
    text.erase(text.begin(), text.end() - std::ssize(WithoutByteOrderMark(whole)));
    return {};
  }

  // Byte-wide sums, which the compiler vectorises far better than std::count.
  static size_t CountLines(std::span<const char> text) {
    size_t total = 0;
    while (!text.empty()) {
      const std::span<const char> part = text.first(std::min<size_t>(text.size(), 224));
      uint8_t count = 0;
      for (const char c : part) count += c == '\n' ? 1 : 0;
      total += count;
      text = text.subspan(part.size());
    }
    return total;
  }

  std::string partial_;
  bool ended_ = false;
  uint64_t next_number_ = 1;
  uint64_t next_index_ = 0;
};

// Each thread reads a chunk, answers it, and writes the answers after those of earlier chunks.
class Pipeline {
 public:
  Pipeline(const MakeResponder& make, bool large_batches)
      : make_(make), large_batches_(large_batches) {}

  Result<bool> RunOn(std::span<const std::string> arguments) {
    const std::vector<std::string_view> lines(arguments.begin(), arguments.end());
    const std::unique_ptr<Responder> responder = make_();
    output_.WritePart(0, responder->answers, responder->complaints, [&] {
      responder->Respond({lines, 1, /*are_arguments=*/true});
      return Result<void>();
    });
    return output_.outcome();
  }

  Result<bool> RunOnInput() {
    std::vector<std::unique_ptr<Responder>> responders(OrderedOutput::ThreadCount());
    responders[0] = make_();
    // Handing single questions from thread to thread would only delay their answers.
    Chunk first;
    bool more = Take(first);
    for (; more && first.text.size() < kWorthThreads; more = Take(first))
      Answer(first, *responders[0]);
    // A larger pipe lets the reader on its other end work at the same time.
    if (more) fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);
    // The first large batch uses all cores by itself, and decodes what the others will need.
    if (more && large_batches_) {
      Answer(first, *responders[0]);
      more = Take(first);
    }
    if (more) {
      for (std::unique_ptr<Responder>& responder : std::span(responders).subspan(1))
        responder = make_();
      ParallelFor(responders.size(), [&](size_t index) {
        Chunk chunk;
        if (index == 0) Answer(first, *responders[index]);
        while (Take(chunk)) Answer(chunk, *responders[index]);
      });
    }
    if (read_failure_) return std::unexpected(*read_failure_);
    return output_.outcome();
  }

 private:
  bool Take(Chunk& chunk) {
    const std::scoped_lock lock(read_mutex_);
    if (output_.stopped() || read_failure_) return false;
    const Result<bool> more = reader_.Next(chunk, large_batches_);
    if (!more) read_failure_ = more.error();
    return more.value_or(false);
  }

  void Answer(Chunk& chunk, Responder& responder) {
    output_.WritePart(chunk.index, responder.answers, responder.complaints, [&] {
      SplitLines(chunk);
      responder.Respond({chunk.lines, chunk.first_number});
      return Result<void>();
    });
  }

  const MakeResponder& make_;
  bool large_batches_;
  std::mutex read_mutex_;
  ChunkReader reader_;
  std::optional<Error> read_failure_;
  OrderedOutput output_;
};

}  // namespace

Result<bool> AnswerAll(std::span<const std::string> arguments, const MakeResponder& make,
                       bool large_batches) {
  Pipeline pipeline(make, large_batches);
  return arguments.empty() ? pipeline.RunOnInput() : pipeline.RunOn(arguments);
}

}  // namespace sanesym::cli
