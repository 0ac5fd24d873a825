#include "corpus/perf/session.h"

#include <utility>

#include "core/file/output_directory.h"
#include "corpus/choices.h"
#include "corpus/generator.h"
#include "corpus/perf/machine.h"

namespace sanesym::corpus {
namespace {

constexpr size_t kSlots = 3;
// It only ever holds an image that was rebuilt after it ran.
constexpr size_t kSlotOfRebuilt = kSlots;
// Wider than any image, and a multiple of every page size.
constexpr uint64_t kSlotBytes = uint64_t{1} << 40;

uint64_t SomeOf(Choices& choices, std::initializer_list<uint64_t> fields) {
  const uint64_t bits = choices.Below(256);
  uint64_t chosen = 0;
  for (size_t i = 0; i < fields.size(); ++i) chosen |= (bits >> i & 1) * fields.begin()[i];
  return chosen;
}

RecordingStyle ChooseStyle(Choices& choices, bool data) {
  RecordingStyle style{.order = choices.Among({std::endian::little, std::endian::big}),
                       .stream = choices.OneIn(2),
                       .compression = static_cast<RecordingStyle::Compression>(choices.Below(3)),
                       .piece_bytes = choices.Among<uint16_t>({60'000, 50, 1})};
  // The frames are made up, so they must be of a machine whose chains are not checked.
  style.architecture = "mips64";
  style.events.resize(1 + choices.Below(3));
  const uint64_t id = style.events.size() == 1 ? 0
                      : choices.OneIn(2)       ? PERF_SAMPLE_ID
                                               : PERF_SAMPLE_IDENTIFIER;
  const uint64_t common = PERF_SAMPLE_IP | PERF_SAMPLE_TID | id | (data ? PERF_SAMPLE_ADDR : 0) |
                          (choices.OneIn(8) ? 0 : PERF_SAMPLE_TIME);
  for (size_t index = 0; index < style.events.size(); ++index) {
    RecordedEvent& event = style.events[index];
    event.name = fmt::format("event{}", index);
    event.period = 7 + index;
    event.layout =
        common | (choices.OneIn(4) ? 0 : PERF_SAMPLE_CALLCHAIN) |
        SomeOf(choices, {PERF_SAMPLE_PERIOD, PERF_SAMPLE_ADDR, PERF_SAMPLE_ID, PERF_SAMPLE_CPU,
                         PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_READ, PERF_SAMPLE_RAW,
                         PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC});
    event.read_format =
        SomeOf(choices, {PERF_FORMAT_ID, PERF_FORMAT_GROUP, PERF_FORMAT_TOTAL_TIME_ENABLED,
                         PERF_FORMAT_TOTAL_TIME_RUNNING, PERF_FORMAT_LOST});
    // Without an identifier, the ID must lie at one place in all layouts.
    if (id == PERF_SAMPLE_ID) event.layout = style.events.front().layout;
  }
  return style;
}

// The first image from that seed on that a loader could map.
Linked LoadableImage(uint64_t seed) {
  for (;; ++seed) {
    Model model = Generate(StreamFromSeed(seed));
    if (model.program.linker == Linker::kFlat || !model.notation.has_program_headers() ||
        model.notation.extended_section_numbers) {
      continue;
    }
    if (Result<Linked> linked = Link(std::move(model))) return std::move(*linked);
  }
}

LoadBias BiasInto(size_t slot, const Linked& linked) {
  const uint64_t first_page =
      linked.segments.front().address.value & -linked.model.program.page_size;
  return {(slot + 1) * kSlotBytes - first_page};
}

void SampleSomething(Choices& choices, Machine& machine, bool data) {
  std::vector<Machine::KnownAddress> stack;
  for (size_t depth = data ? 0 : choices.Among({0, 0, 1, 2}); depth != 0; --depth)
    stack.push_back(machine.InKernelCode(choices.Below(kSlots), choices.Among({0, 255})));
  for (size_t depth = 1 + choices.Below(5); depth != 0; --depth) {
    const size_t slot = choices.Below(kSlots + 1);
    const size_t place = choices.Below(256);
    std::optional<Machine::KnownAddress> known;
    if (choices.OneIn(3)) known = machine.InJitCode(slot, place);
    if (!known) known = machine.InImage(slot, place);
    if (!known) known = machine.InEmptySlot(slot, (slot + 1) * kSlotBytes + place * 32);
    if (known) stack.push_back(std::move(*known));
  }
  if (stack.empty()) return;
  if (!choices.OneIn(8)) return machine.Sample(stack, 1 + choices.Below(256));
  machine.SampleForeign(std::move(stack),
                        choices.Among({PERF_RECORD_MISC_GUEST_USER, PERF_RECORD_MISC_GUEST_KERNEL,
                                       PERF_RECORD_MISC_HYPERVISOR}));
}

}  // namespace

Result<void> Session::WriteFiles(const std::string& root) const {
  for (const auto& [path, contents] : files) SANESYM_TRY(WriteFile(root + path, contents));
  return {};
}

Session GenerateSession(Bytes stream) {
  Choices choices(stream);
  choices.NextRecord();
  const bool data = choices.OneIn(4);
  const RecordingStyle style = ChooseStyle(choices, data);
  const bool has_times = (style.events.front().layout & PERF_SAMPLE_TIME) != 0;
  Machine machine(style, data);
  const uint64_t seed = choices.Below(256) * 256 + choices.Below(256);
  const auto install = [&](uint64_t from) {
    return &machine.Install(LoadableImage(from), static_cast<Machine::Identity>(choices.Below(6)));
  };
  const std::array images{install(seed * 64), install(seed * 64 + 32)};
  const auto rebuild = static_cast<Machine::Rebuild>(1 + choices.Below(3));
  const Machine::Image* rebuilt =
      machine.InstallRebuilt(images[0]->linked, rebuild, choices.OneIn(2));
  while (choices.NextRecord()) {
    const uint64_t action = choices.Below(24);
    const size_t thread = choices.Below(256);
    const size_t cpu = choices.Below(Machine::kCpus);
    machine.Use(thread, cpu, choices.Below(6));
    const size_t slot = choices.Below(kSlots);
    if (action < 10) {
      SampleSomething(choices, machine, data);
    } else if (action < 14) {
      const size_t which = choices.Below(images.size());
      const auto loader = static_cast<Loader>(choices.Below(3));
      const LoadBias bias = BiasInto(slot, images[which]->linked);
      choices.OneIn(8) ? machine.MapInGuest(*images[which], bias)
                       : machine.Map(slot, *images[which], loader, bias);
      if (rebuilt != nullptr && choices.OneIn(3)) {
        machine.Map(kSlotOfRebuilt, *rebuilt, Loader::kKernel,
                    BiasInto(kSlotOfRebuilt, rebuilt->linked));
      }
    } else if (action < 16) {
      machine.Round(choices.Below(Machine::kCpus + 1));
    } else if (action < 18) {
      if (has_times && !data) machine.Compile(slot, 0);
    } else if (action < 20) {
      const bool made_up = choices.OneIn(4);
      machine.Fork(made_up, choices.OneIn(4));
    } else if (action == 20) {
      machine.Exec();
    } else if (action == 21) {
      choices.OneIn(2) ? machine.Rename() : machine.StartThread();
    } else {
      choices.OneIn(3) ? machine.FreeKernelCode(slot) : machine.MakeKernelCode(slot);
    }
  }
  return std::move(machine).Finish();
}

Session SampleEveryProbe(const Linked& linked, bool data, bool as_kernel) {
  Machine machine(
      {.order = linked.elf.format.order, .events = {{.layout = kUsualLayout | PERF_SAMPLE_ADDR}}},
      data);
  const Machine::Image& image = machine.Install(linked);
  if (as_kernel) {
    machine.Boot(image);
    for (const Probe& probe : image.probes)
      machine.Sample({{probe.address.value, {"[kernel.kallsyms]", probe}, true}}, 1);
  } else {
    const bool moves = linked.model.program.position_independent;
    machine.Map(0, image, Loader::kKernel, moves ? BiasInto(0, linked) : LoadBias());
    for (size_t probe = 0; probe < image.probes.size(); ++probe)
      machine.Sample({*machine.InImage(0, probe)}, 1);
  }
  return std::move(machine).Finish();
}

Session SampleEveryJitLine(uint32_t bias) {
  Machine machine({}, /*data=*/false);
  // One address is used again and again.
  for (int turn = 0; turn < 4; ++turn) {
    machine.Compile(0, bias);
    for (uint64_t at = 0; at < Machine::kJitFunctionBytes; at += Machine::kJitLineBytes) {
      machine.Sample({*machine.InJitCode(0, at)}, 1);
      machine.Sample({*machine.InJitCode(0, at + Machine::kJitLineBytes - 1)}, 1);
    }
  }
  return std::move(machine).Finish();
}

}  // namespace sanesym::corpus
