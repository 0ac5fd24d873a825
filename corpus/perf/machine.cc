#include "corpus/perf/machine.h"

#include <algorithm>
#include <utility>

#include "core/jit/dump_writer.h"

namespace sanesym::corpus {
namespace {

constexpr uint64_t kJitStart = 0x2000'0000'0000;
constexpr uint64_t kJitBytes = 0x10000;
constexpr uint64_t kDumpMapping = 0x3000'0000'0000;
constexpr uint64_t kKernelCodeStart = 0xffff'ffff'c000'0000;
constexpr uint32_t kKernelCodeBytes = 0x100;

}  // namespace

Machine::Machine(RecordingStyle style, bool data) : style_(style), writer_(std::move(style)) {
  session_.data = data;
  threads_.push_back({last_tid_, last_tid_});
  Exec();
}

void Machine::Use(size_t thread, size_t cpu, size_t event) {
  thread_ = thread % threads_.size();
  // Without times, nothing but the file tells the order.
  cpu_ = (style_.events.front().layout & PERF_SAMPLE_TIME) == 0 ? 0 : cpu % kCpus;
  event_ = event % style_.events.size();
}

void Machine::Record(std::string_view story, Write write) {
  const Origin origin{thread().pid, thread().tid, ++time_, event_};
  session_.story +=
      fmt::format("{} CPU {} {}/{}: {}\n", time_, cpu_, origin.pid, origin.tid, story);
  buffers_[cpu_].push_back({origin, std::move(write)});
}

const Machine::Image& Machine::Install(Linked linked) {
  Image image{fmt::format("/image{}", images_.size()), std::move(linked)};
  for (Probe& probe : Probes(image.linked)) {
    const bool is_code = probe.in_file && image.linked.SegmentAt(probe.address.value)->executable;
    if (is_code != session_.data) image.probes.push_back(std::move(probe));
  }
  session_.files[image.path] = image.linked.bytes;
  return images_[image.path] = std::move(image);
}

void Machine::Exec() {
  const uint32_t pid = thread().pid;
  std::erase_if(threads_, [&](const Thread& other) { return other.pid == pid; });
  thread_ = threads_.size();
  threads_.push_back({pid, pid, fmt::format("exec{}", time_)});
  process() = {};
  Record("exec", [name = thread().name](auto& out, Origin at) { out.Comm(at, name, true); });
}

void Machine::Rename() {
  thread().name = fmt::format("name {}", time_);
  Record("rename", [name = thread().name](auto& out, Origin at) { out.Comm(at, name, false); });
}

void Machine::StartThread() {
  const uint32_t tid = ++last_tid_;
  Record(fmt::format("start {}", tid), [tid](auto& out, Origin at) { out.Fork(at, at.pid, tid); });
  threads_.push_back({thread().pid, tid, thread().name});
}

void Machine::Fork(bool made_up, bool reuse_pid) {
  const Thread parent = thread();
  const uint32_t pid = reuse_pid && threads_[0].pid != parent.pid ? threads_[0].pid : ++last_tid_;
  Record(fmt::format("fork {}{}", pid, made_up ? ", made up" : ""),
         [=](auto& out, Origin at) { out.Fork(at, pid, pid, made_up); });
  Process child = made_up ? Process() : process();
  child.dump.clear();
  processes_[pid] = std::move(child);
  std::erase_if(threads_, [&](const Thread& other) { return other.pid == pid; });
  thread_ = threads_.size();
  threads_.push_back({pid, pid, parent.name});
  if (made_up) Rename();
}

void Machine::Map(size_t slot, const Image& image, Loader loader, LoadBias bias) {
  const auto map = [&](Mapping mapping, const std::string& path) {
    // perf hears of other mappings only when it records data addresses.
    if (!mapping.executable && !session_.data) return;
    Record(fmt::format("map {} {:#x}+{:#x} from {:#x}", path, mapping.start.value, mapping.size,
                       mapping.offset.value),
           [=](auto& out, Origin at) { out.Map(at, mapping, {path}); });
  };
  const Linked& linked = image.linked;
  // Only ld.so maps an image where another lay.
  if (process().images.contains(slot)) loader = Loader::kLdSoCalls;
  process().images[slot] = {&image, bias};
  if (!linked.model.notation.has_program_headers()) {
    for (const Segment& code : linked.segments)
      map({bias.ToRuntime(code.address), code.file_size, code.offset, code.executable}, image.path);
    return;
  }
  const uint64_t page = linked.model.program.page_size;
  for (const Mapping& mapping : Load(linked, loader, page, bias)) map(mapping, image.path);
  for (const Segment& segment : linked.segments) {
    const auto end_of_page = [&](uint64_t size) {
      return RuntimeAddress((bias.ToRuntime(segment.address).value + size + page - 1) & -page);
    };
    const bool has_file_page = segment.file_size != 0 || loader != Loader::kKernel;
    const RuntimeAddress tail =
        has_file_page ? end_of_page(segment.file_size) : end_of_page(1) - page;
    if (const uint64_t size = end_of_page(segment.memory_size) - tail) map({tail, size}, "//anon");
  }
}

void Machine::Compile(size_t slot, uint32_t line_bias) {
  std::string& path = process().dump;
  if (path.empty()) {
    path = fmt::format("/jit{}/jit-{}.dump", time_, thread().pid);
    jitdump::Writer(dumps_[path], style_.order).Header(EM_X86_64, thread().pid, time_);
    Record("map " + path, [path](auto& out, Origin at) {
      out.Map(at, {RuntimeAddress(kDumpMapping), 0x1000, FileOffset(0), true}, {path});
    });
  }
  const std::string name = fmt::format("compiled{}", ++time_);
  const auto first_line = static_cast<uint32_t>(time_ * 100);
  std::vector<SourceLine> lines;
  lines.reserve(kJitFunctionBytes / kJitLineBytes);
  for (uint32_t line = 0; line < kJitFunctionBytes / kJitLineBytes; ++line)
    lines.push_back(
        {static_cast<uint32_t>(line * kJitLineBytes + line_bias), first_line + line, 0, "a.js"});
  const uint64_t address = kJitStart + slot * kJitFunctionBytes;
  jitdump::Writer dump(dumps_[path], style_.order);
  dump.Lines(time_, address, lines);
  dump.Load(time_, {thread().pid, thread().tid, address, time_}, name, Buffer(kJitFunctionBytes));
  process().functions[slot] = {.object = path, .name = name, .line = first_line};
  // A JIT changes the protection of its pages after it has written them.
  Record(fmt::format("compile {} in slot {}", name, slot), [](auto& out, Origin at) {
    out.Map(at, {RuntimeAddress(kJitStart), kJitBytes, FileOffset(0), true}, {"//anon"});
  });
}

void Machine::MakeKernelCode(size_t slot) {
  const std::string name = kernel_code_[slot] = fmt::format("bpf_prog_{}", time_);
  const RuntimeAddress start(InKernelCode(slot, 0).address);
  Record("load " + name,
         [=](auto& out, Origin at) { out.KernelCode(at, start, kKernelCodeBytes, name, false); });
}

void Machine::FreeKernelCode(size_t slot) {
  const Spot spot = InKernelCode(slot, 0);
  if (kernel_code_.erase(slot) == 0) return;
  Record("free " + spot.truth.name, [=](auto& out, Origin at) {
    out.KernelCode(at, RuntimeAddress(spot.address), kKernelCodeBytes, spot.truth.name, true);
  });
}

void Machine::Boot(const Image& kernel) {
  const Linked& linked = kernel.linked;
  const Entity& anchor = linked.model.program.entities.front();
  writer_.MapKernel(RuntimeAddress(linked.AddressOf(anchor.section, anchor.start)),
                    linked.segments.front().memory_size, anchor.names.front().text);
}

std::optional<Machine::Spot> Machine::InImage(size_t slot, size_t probe) const {
  const auto found = process().images.find(slot);
  if (found == process().images.end() || found->second.image->probes.empty()) return std::nullopt;
  const auto& [image, bias] = found->second;
  const Probe& truth = image->probes[probe % image->probes.size()];
  return Spot{bias.ToRuntime(truth.address).value, {image->path, truth}};
}

std::optional<Machine::Spot> Machine::InJitCode(size_t slot, uint64_t offset) const {
  const auto found = process().functions.find(slot);
  if (found == process().functions.end()) return std::nullopt;
  Spot spot{kJitStart + slot * kJitFunctionBytes + offset, found->second};
  spot.truth.line += offset / kJitLineBytes;
  return spot;
}

std::optional<Machine::Spot> Machine::InEmptySlot(size_t slot, uint64_t address) const {
  return process().images.contains(slot) ? std::nullopt : std::optional(Spot{address});
}

Machine::Spot Machine::InKernelCode(size_t slot, uint64_t offset) const {
  const auto found = kernel_code_.find(slot);
  return {kKernelCodeStart + slot * kKernelCodeBytes + offset % kKernelCodeBytes,
          found == kernel_code_.end() ? TruePlace{"[kernel.kallsyms]"}
                                      : TruePlace{"[kernel.generated]", {}, found->second},
          true};
}

void Machine::Sample(const std::vector<Spot>& stack, uint64_t period) {
  const RecordedEvent& event = style_.events[event_];
  const auto has = [&](uint64_t field) { return (event.layout & field) != 0; };
  const bool by_counter = has(PERF_SAMPLE_READ) && (event.read_format & PERF_FORMAT_ID) != 0;
  TrueSample truth{event.name, thread().name,
                   has(PERF_SAMPLE_PERIOD) || by_counter ? period : event.period};
  RecordedSample sample{.period = period};
  (session_.data ? sample.data_address : sample.address) = stack.front().address;
  std::string story = "sample";
  for (const Spot& spot : stack) {
    const bool is_interrupted = &spot == stack.data() || spot.in_kernel != (&spot)[-1].in_kernel;
    if (is_interrupted)
      sample.chain.push_back(spot.in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
    sample.chain.push_back(spot.address + (is_interrupted ? 0 : 1));
    if (truth.stack.empty() || (has(PERF_SAMPLE_CALLCHAIN) && !session_.data))
      truth.stack.push_back(spot.truth);
    story += fmt::format(" {:#x}", spot.address);
  }
  session_.samples.push_back(std::move(truth));
  Record(story, [sample, in_kernel = stack.front().in_kernel](auto& out, Origin at) {
    at.in_kernel = in_kernel;
    out.Sample(at, sample);
  });
}

void Machine::Round(size_t late) {
  for (size_t cpu = 0; cpu < kCpus; ++cpu) {
    std::erase_if(buffers_[cpu], [&](const Buffered& record) {
      if (cpu == late && record.origin.time > time_of_round_) return false;
      record.write(writer_, record.origin);
      return true;
    });
  }
  writer_.Round();
  time_of_round_ = time_;
  session_.story += fmt::format("round, without CPU {}\n", late);
}

Session Machine::Finish() && {
  Round(kCpus);
  for (const auto& [path, dump] : dumps_) session_.files[path].assign(dump.begin(), dump.end());
  session_.recording = std::move(writer_).Finish();
  return std::move(session_);
}

}  // namespace sanesym::corpus
