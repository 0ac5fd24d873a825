#include "core/file/debuginfod.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <iterator>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/file/spawn.h"

namespace sanesym {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr const char* kClient = "debuginfod-find";
// The client's words, in the C locale.
constexpr std::string_view kFailureOpening = "Server query failed: ";
constexpr std::string_view kNotFound = "No such file or directory";
constexpr std::string_view kTimedOut = "Timer expired";

// One of the client's settings, with our default.
struct Setting {
  // 0 or less turns a limit off.
  [[nodiscard]] int32_t Value() const {
    const char* text = secure_getenv(name);
    return WordAsNumber<int32_t>(TrimBlanks(text == nullptr ? "" : text), 10).value_or(fallback);
  }

  const char* name;
  int32_t fallback;
};

// The client's own defaults would wait 270 seconds for each file, and for ever on a slow server.
constexpr Setting kSilence{"DEBUGINFOD_TIMEOUT", 30};
constexpr Setting kWholeTime{"DEBUGINFOD_MAXTIME", 600};
constexpr Setting kRetries{"DEBUGINFOD_RETRY_LIMIT", 0};

std::atomic<Clock::time_point> next_try = Clock::time_point::min();

class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() {
    if (pid_ == 0) return;
    if (!has_ended_) kill(pid_, SIGKILL);
    // Its status is not needed, and a host that ignores SIGCHLD would not leave it to us.
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  Result<void> Start(std::string_view name) {
    output_ = Descriptor(memfd_create(kClient, MFD_CLOEXEC));
    if (!output_) return SystemError();
    Result<Pipe> messages = Pipe::Open();
    SANESYM_TRY(messages);
    messages_ = std::move(messages->reading);

    std::string id(TakeUntil(name, '/'));
    std::vector<std::string> words{kClient, "-v", std::string(name), std::move(id)};
    // The first of a name counts.
    std::vector<std::string> variables{"LC_ALL=C"};
    for (const Setting& setting : {kSilence, kWholeTime, kRetries})
      variables.push_back(fmt::format("{}={}", setting.name, setting.Value()));
    std::ranges::move(OwnEnvironment(), std::back_inserter(variables));

    const Result<pid_t> child =
        Spawn({kClient,
               std::move(words),
               std::move(variables),
               {ChildProcess::kNull, output_.get(), messages->writing.get()}});
    pid_ = child.value_or(0);
    if (child) return {};
    return Fail("cannot run {}, which comes with elfutils (Debian's package is debuginfod): {}",
                kClient, child.error().message);
  }

  // Gives the path that the client prints, or else its reason.
  Result<std::string> Finish(Download& download, const DownloadListener& listener) {
    // The client keeps the limits itself, and then cleans up. But it does not while it connects.
    const auto after = [](const Setting& limit) {
      return Clock::now() + (limit.Value() > 0 ? std::chrono::seconds(limit.Value()) + 2s : 24h);
    };
    const Clock::time_point end = after(kWholeTime);
    Clock::time_point silence_end = after(kSilence);
    while (!has_ended_) {
      if (Clock::now() >= std::min(end, silence_end)) return Fail("{}", kTimedOut);
      const uint64_t before = download.received;
      ReadMessages(download);
      if (download.received == before) continue;
      silence_end = after(kSilence);
      if (listener) listener(download);
    }
    std::string path(PATH_MAX, '\0');
    path.resize(std::max<ssize_t>(pread(output_.get(), path.data(), path.size(), 0), 0));
    if (!path.ends_with('\n')) return Fail("{}", reason_.empty() ? "its client failed" : reason_);
    path.pop_back();
    return path;
  }

 private:
  void ReadMessages(Download& download) {
    constexpr int kMilliseconds = 200;
    pollfd input{messages_.get(), POLLIN};
    if (poll(&input, 1, kMilliseconds) <= 0) return;
    std::array<char, 4096> buffer;
    const ssize_t count = read(messages_.get(), buffer.data(), buffer.size());
    has_ended_ = count == 0;
    for (const char c : std::string_view(buffer.data(), std::max<ssize_t>(count, 0))) {
      if (c == '\n') {
        ReadLine(std::exchange(line_, {}), download);
      } else if (line_.size() < buffer.size()) {
        line_ += c;
      }
    }
  }

  void ReadLine(std::string_view line, Download& download) {
    if (line.starts_with(kFailureOpening)) reason_ = line.substr(kFailureOpening.size());
    // "Progress RECEIVED / TOTAL". Until there is a total, it may count its own rounds instead.
    if (TakeWord(line) != "Progress") return;
    const std::optional<uint64_t> received = WordAsNumber(TrimBlanks(TakeUntil(line, '/')), 10);
    const uint64_t total = WordAsNumber(TakeWord(line), 10).value_or(0);
    constexpr uint64_t kMoreThanRounds = 10'000;
    if (!received || (total == 0 && *received < kMoreThanRounds)) return;
    download.received = *received;
    download.total = total;
  }

  pid_t pid_ = 0;
  bool has_ended_ = false;
  Descriptor output_;
  Descriptor messages_;
  std::string line_;
  std::string reason_;
};

Result<std::string> Run(Download& download, const DownloadListener& listener) {
  if (!HasDebuginfodServers()) return Fail("DEBUGINFOD_URLS names no server");
  Client client;
  SANESYM_TRY(client.Start(download.name));
  if (listener) listener(download);
  Result<std::string> path = client.Finish(download, listener);
  if (path || path.error().message != kTimedOut) return path;
  next_try = Clock::now() + 10min;
  return Fail("the server took too long; {} is {} seconds and {} is {}", kSilence.name,
              kSilence.Value(), kWholeTime.name, kWholeTime.Value());
}

}  // namespace

bool HasDebuginfodServers() {
  const char* urls = secure_getenv("DEBUGINFOD_URLS");
  return urls != nullptr && !TrimBlanks(urls).empty();
}

Result<std::string> FetchFromDebuginfod(std::string_view name, const DownloadListener& listener) {
  if (Clock::now() < next_try.load())
    return Fail("not asked, since the server took too long before");
  Download download{name};
  Result<std::string> path = Run(download, listener);
  const bool is_absent = !path && path.error().message == kNotFound;
  download.is_over = true;
  if (!path && !is_absent) download.failure = path.error().message;
  if (listener) listener(download);
  return is_absent ? Fail("no server has it") : std::move(path);
}

}  // namespace sanesym
