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
constexpr uint64_t kSmallPage = 0x1000;

Buffer BuildIdOf(const Linked& linked) {
  constexpr size_t kNoteHeaderSize = 16;
  const Buffer& note = linked.elf.sections[linked.IndexOf(".note.gnu.build-id")].contents;
  return {note.begin() + kNoteHeaderSize, note.end()};
}

Buffer Another(Buffer build_id) {
  build_id.back() ^= 1;
  return build_id;
}

// The mapping of the code as it was before the rebuild. An odd count of pages shows their size.
Mapping BeforeRebuild(Mapping mapping, const Segment& code, Machine::Rebuild rebuild) {
  const uint64_t to_last_page = (code.offset + (code.file_size - 1) - mapping.offset) & -kSmallPage;
  if (rebuild == Machine::Rebuild::kMoreCode)
    mapping.size = (to_last_page + 2 * kSmallPage) | kSmallPage;
  if (rebuild == Machine::Rebuild::kLessCode) mapping.size = to_last_page;
  return mapping;
}

const Segment& FirstCode(const Linked& linked) {
  return *std::ranges::find(linked.segments, true, &Segment::executable);
}

uint64_t ContextOf(const Machine::KnownAddress& known) {
  switch (known.foreign_mode) {
    case PERF_RECORD_MISC_HYPERVISOR:
      return PERF_CONTEXT_HV;
    case PERF_RECORD_MISC_GUEST_KERNEL:
      return known.in_kernel ? PERF_CONTEXT_GUEST_KERNEL : PERF_CONTEXT_GUEST;
    case PERF_RECORD_MISC_GUEST_USER:
      return PERF_CONTEXT_GUEST_USER;
    default:
      return known.in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
  }
}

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
  Origin origin{thread().pid, thread().tid, ++time_, event_};
  origin.cpu = cpu_;
  session_.story +=
      fmt::format("{} CPU {} {}/{}: {}\n", time_, cpu_, origin.pid, origin.tid, story);
  buffers_[cpu_].push_back({origin, std::move(write)});
}

const Machine::Image& Machine::Install(Linked linked, Identity identity) {
  Image image{fmt::format("/image{}", images_.size()), std::move(linked)};
  for (Probe& probe : Probes(image.linked)) {
    const bool is_code = probe.in_file && image.linked.SegmentAt(probe.address.value)->executable;
    if (is_code != session_.data) image.probes.push_back(std::move(probe));
  }
  using enum Identity;
  const Buffer id = BuildIdOf(image.linked);
  if (identity == kInMappings) image.build_id = id;
  if (identity == kAfterNamesake) writer_.BuildId(image.path, Another(id));
  if (identity == kInHeader || identity == kAfterNamesake || identity == kBeforeNamesake)
    writer_.BuildId(image.path, id);
  if (identity == kBeforeNamesake) writer_.BuildId(image.path, Another(id));
  if (identity == kOnlyOfGuest)
    writer_.BuildId(image.path, Another(id), PERF_RECORD_MISC_GUEST_USER);
  session_.files[image.path] = image.linked.bytes;
  return images_[image.path] = std::move(image);
}

const Machine::Image* Machine::InstallRebuilt(const Linked& linked, Rebuild rebuild,
                                              bool id_in_mappings) {
  Image& image = images_.at(Install(linked).path);
  image.rebuild = rebuild;
  // Only the file would tell that anonymous memory is its .bss.
  std::erase_if(image.probes, [](const Probe& probe) { return !probe.in_file; });
  if (rebuild == Rebuild::kOtherBuildId) {
    const Buffer id = Another(BuildIdOf(linked));
    if (id_in_mappings) image.build_id = id;
    // perf reads the header's ID later, and may then get the new file's.
    writer_.BuildId(image.path, id_in_mappings ? BuildIdOf(linked) : id);
    return &image;
  }
  if (session_.data || std::ranges::count(linked.segments, true, &Segment::executable) != 1)
    return nullptr;
  const Segment& code = FirstCode(linked);
  // A longer first mapping looks like the room that ld.so reserves.
  if (rebuild == Rebuild::kMoreCode && &code == linked.segments.data()) return nullptr;
  const Mapping ran = BeforeRebuild(
      {.offset = FileOffset(code.offset.value & -linked.model.program.page_size)}, code, rebuild);
  std::erase_if(image.probes,
                [&](const Probe& probe) { return probe.offset - ran.offset >= ran.size; });
  return image.probes.empty() ? nullptr : &image;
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
           [mapping, file = RecordedFile{path, path == image.path ? image.build_id : Buffer()}](
               auto& out, Origin at) { out.Map(at, mapping, file); });
  };
  const Linked& linked = image.linked;
  // Only ld.so maps an image where another lay.
  if (process().images.contains(slot) && image.rebuild == Rebuild::kNone)
    loader = Loader::kLdSoCalls;
  process().images[slot] = {&image, bias};
  if (!linked.model.notation.has_program_headers()) {
    for (const Segment& code : linked.segments)
      map({bias.ToRuntime(code.address), code.file_size, code.offset, code.executable}, image.path);
    return;
  }
  const uint64_t page = linked.model.program.page_size;
  for (const Mapping& mapping : Load(linked, loader, page, bias))
    map(mapping.executable ? BeforeRebuild(mapping, FirstCode(linked), image.rebuild) : mapping,
        image.path);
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

void Machine::MapInGuest(const Image& image, LoadBias bias) {
  const Linked& linked = image.linked;
  for (const Mapping& mapping :
       Load(linked, Loader::kKernel, linked.model.program.page_size, bias)) {
    Record("map in a guest", [mapping, path = image.path](auto& out, Origin at) {
      at.foreign_mode = PERF_RECORD_MISC_GUEST_USER;
      out.Map(at, mapping, {path});
    });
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
  const KnownAddress known = InKernelCode(slot, 0);
  if (kernel_code_.erase(slot) == 0) return;
  Record("free " + known.truth.name, [=](auto& out, Origin at) {
    out.KernelCode(at, RuntimeAddress(known.address), kKernelCodeBytes, known.truth.name, true);
  });
}

void Machine::Boot(const Image& kernel) {
  const Linked& linked = kernel.linked;
  const Entity& anchor = linked.model.program.entities.front();
  writer_.MapKernel(RuntimeAddress(linked.AddressOf(anchor.section, anchor.start)),
                    linked.segments.front().memory_size, anchor.names.front().text);
}

std::optional<Machine::KnownAddress> Machine::InImage(size_t slot, size_t probe) const {
  const auto found = process().images.find(slot);
  if (found == process().images.end() || found->second.image->probes.empty()) return std::nullopt;
  const auto& [image, bias] = found->second;
  const Probe& truth = image->probes[probe % image->probes.size()];
  return KnownAddress{
      bias.ToRuntime(truth.address).value,
      {image->path, image->rebuild == Rebuild::kNone ? std::optional(truth) : std::nullopt}};
}

std::optional<Machine::KnownAddress> Machine::InJitCode(size_t slot, uint64_t offset) const {
  const auto found = process().functions.find(slot);
  if (found == process().functions.end()) return std::nullopt;
  KnownAddress known{kJitStart + slot * kJitFunctionBytes + offset, found->second};
  known.truth.line += offset / kJitLineBytes;
  return known;
}

std::optional<Machine::KnownAddress> Machine::InEmptySlot(size_t slot, uint64_t address) const {
  return process().images.contains(slot) ? std::nullopt : std::optional(KnownAddress{address});
}

Machine::KnownAddress Machine::InKernelCode(size_t slot, uint64_t offset) const {
  const auto found = kernel_code_.find(slot);
  return {kKernelCodeStart + slot * kKernelCodeBytes + offset % kKernelCodeBytes,
          found == kernel_code_.end() ? TruePlace{"[kernel.kallsyms]"}
                                      : TruePlace{"[kernel.generated]", {}, found->second},
          true};
}

void Machine::Sample(const std::vector<KnownAddress>& stack, uint64_t period) {
  const RecordedEvent& event = style_.events[event_];
  const auto has = [&](uint64_t field) { return (event.layout & field) != 0; };
  const bool by_counter = has(PERF_SAMPLE_READ) && (event.read_format & PERF_FORMAT_ID) != 0;
  TrueSample truth{event.name, thread().name,
                   has(PERF_SAMPLE_PERIOD) || by_counter ? period : event.period};
  RecordedSample sample{.period = period};
  (session_.data ? sample.data_address : sample.address) = stack.front().address;
  std::string story = "sample";
  for (const KnownAddress& known : stack) {
    const bool is_interrupted = &known == stack.data() || known.in_kernel != (&known)[-1].in_kernel;
    if (is_interrupted) sample.chain.push_back(ContextOf(known));
    sample.chain.push_back(known.address + (is_interrupted ? 0 : 1));
    if (truth.stack.empty() || (has(PERF_SAMPLE_CALLCHAIN) && !session_.data))
      truth.stack.push_back(known.truth);
    story += fmt::format(" {:#x}", known.address);
  }
  Record(story, [sample, leaf = stack.front()](auto& out, Origin at) {
    at.in_kernel = leaf.in_kernel;
    at.foreign_mode = leaf.foreign_mode;
    out.Sample(at, sample);
  });
  truth.pid = thread().pid;
  truth.tid = thread().tid;
  if (has(PERF_SAMPLE_TIME)) truth.time = time_;
  if (has(PERF_SAMPLE_CPU)) truth.cpu = cpu_;
  truth.has_chain = has(PERF_SAMPLE_CALLCHAIN);
  session_.samples.push_back(std::move(truth));
}

void Machine::SampleForeign(std::vector<KnownAddress> stack, uint16_t mode) {
  for (KnownAddress& known : stack) known = {known.address, {}, known.in_kernel, mode};
  Sample(stack, 1);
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
