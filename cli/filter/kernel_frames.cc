#include "cli/filter/kernel_frames.h"

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>
#include <utility>

#include "cli/filter/program_files.h"
#include "cli/io/build_id.h"
#include "core/base/text.h"
#include "core/file/identity.h"
#include "core/kernel/banner.h"
#include "core/module/elf_module.h"
#include "core/space/kernel_files.h"

namespace sanesym::cli {
namespace {

// Of modules. An endless log must not take endless memory.
constexpr size_t kMaxRemembered = 4096;

// arm64's trace goes on with the interrupted instruction, which is not marked before Linux 6.13.
bool IsExceptionEntry(std::string_view name) {
  return (name.starts_with("el1h_64_") && !name.ends_with("_handler")) || name == "el1_irq" ||
         name == "el1_sync";
}

// x86 prints each word of the stack as a return address. A pointer to a function then shows as the
// end of the padding before it.
std::optional<ElfAddress> FunctionPointedAt(const ElfModule& file, const KernelPlace& place) {
  if (place.offset != place.size) return std::nullopt;
  if (!place.name.starts_with("__pfx_") && file.Find({place.name, place.offset, place.size}))
    return std::nullopt;
  const std::optional<NamedPlace> start = file.Find({place.name, 0, place.size});
  if (!start) return std::nullopt;
  const ElfAddress next = start->address + place.size;
  // What follows a section of a module in memory need not follow it in the file.
  if (file.elf().SegmentAt(next) != file.elf().SegmentAt(start->address)) return std::nullopt;
  return next;
}

struct Mismatch {
  std::string reason;
  bool shows_another_build = false;
};

Mismatch WhyNotFound(const ElfModule& file, const KernelPlace& place) {
  if (!file.FindAll({place.name, 0, place.size}).empty())
    return {"the offset is past the end of the function"};
  // BPF programs and trampolines are in no file.
  if (file.FindAll({place.name}).empty()) return {"the file has no symbol of this name"};
  return {"a function has another size", true};
}

// Many units may each have a copy of a header's function. It then does not matter which one ran.
bool HaveSameFrames(const Symbolizer& symbolizer, const ModuleHandle& module,
                    std::span<const ElfAddress> addresses) {
  const auto place = [](const Frame& f) { return std::tie(f.function, f.file, f.line, f.column); };
  std::vector<Frame> first;
  bool are_same = true;
  symbolizer.Symbolize(module, addresses, {.lines = true}, [&](std::span<const Answer> answers) {
    for (const Answer& answer : answers) {
      if (first.empty()) first.assign(answer.frames.begin(), answer.frames.end());
      are_same &= !first.empty() && std::ranges::equal(first, answer.frames, {}, place, place);
    }
  });
  return are_same;
}

}  // namespace

KernelFrames::KernelFrames(const Symbolizer& symbolizer, std::string vmlinux,
                           std::span<const std::string> given)
    : symbolizer_(symbolizer),
      cache_(symbolizer.modules()),
      given_(given),
      tree_(cache_.finder()),
      kernel_{.vmlinux = std::move(vmlinux)} {}

void KernelFrames::SetKernel(const KernelHeading& heading) {
  std::vector<uint8_t> build_id = ParseBuildId(heading.build_id);
  if (heading.release == kernel_.release && heading.build_number == build_number_ &&
      build_id == kernel_.build_id)
    return;
  sources_.clear();
  kernel_.release = heading.release;
  kernel_.build_id = std::move(build_id);
  build_number_ = heading.build_number;
}

bool KernelFrames::IsExact(const KernelPlace& place) {
  const std::string spelled = fmt::format("{}+{:x}/{:x}", place.name, place.offset, place.size);
  const bool was_interrupted =
      std::exchange(follows_exception_entry_, IsExceptionEntry(place.name));
  if (place.is_program_counter) program_counter_ = spelled;
  // Several machines start their trace with the program counter, and no call returns to offset 0.
  return was_interrupted || spelled == program_counter_ || place.offset == 0;
}

Result<FramePlace> KernelFrames::Locate(KernelPlace place) {
  const bool is_exact = IsExact(place);
  Source& source = SourceOf(place);
  const bool is_certain =
      cache_.finder().search().trust ||
      !(place.module.empty() ? kernel_.build_id : source.module.build_id).empty();
  for (;;) {
    const ModuleHandle& handle = HandleOf(source);
    const auto file = OpenElfModule(handle);
    SANESYM_TRY(file);
    // On ppc64 ELFv1 a function's code is `.NAME`, which we know by the name without the dot.
    if ((*file)->elf().machine() == EM_PPC64 && place.name.starts_with('.'))
      place.name.remove_prefix(1);
    if (const std::optional<ElfAddress> function = FunctionPointedAt(**file, place))
      return FramePlace{
          .module = &handle, .address = *function, .remark = "its address, not a call"};
    const std::vector<NamedPlace> found = (*file)->FindAll({place.name, place.offset, place.size});
    std::vector<ElfAddress> bytes;
    bytes.reserve(found.size());
    for (const NamedPlace& each : found) bytes.push_back(is_exact ? each.byte : each.address - 1);
    if (bytes.size() > 1 && !HaveSameFrames(symbolizer_, handle, bytes))
      return Fail("ambiguous: {} functions have this name and size", bytes.size());
    if (!bytes.empty()) return FramePlace{&handle, bytes[0], found[0].address - bytes[0]};

    const Mismatch mismatch = WhyNotFound(**file, place);
    if (!mismatch.shows_another_build || is_certain) return Fail("{}", mismatch.reason);
    // Another file of the same name may be the right one.
    if (!source.refuted.emplace(handle.attempts().back().path, mismatch.reason).second)
      return Fail("{}", mismatch.reason);
    source.handle.reset();
  }
}

KernelFrames::Source& KernelFrames::SourceOf(const KernelPlace& place) {
  if (sources_.size() == kMaxRemembered) sources_.clear();
  const std::string name = ModuleName(place.module);
  Source& source = sources_[name];
  // Only the trace gives a module's build ID, and the line of the program counter does not.
  std::vector<uint8_t> build_id = ParseBuildId(place.build_id);
  if (std::ranges::any_of(build_id, std::identity()) && build_id != source.module.build_id)
    source = {{.build_id = std::move(build_id)}};
  source.module.name = name;
  return source;
}

const ModuleHandle& KernelFrames::HandleOf(Source& source) {
  if (source.handle == nullptr) {
    source.handle = std::make_unique<const ModuleHandle>(
        source.module.name, cache_, [this, &source](std::vector<Attempt>& attempts) {
          return source.module.name.empty() ? FindVmlinux(source, attempts)
                                            : FindModule(source, attempts);
        });
  }
  return *source.handle;
}

FoundModule KernelFrames::OpenFirst(const Source& source, std::span<const SearchPath> paths,
                                    const FileFinder::Verifier& verify,
                                    std::vector<Attempt>& attempts) const {
  const auto verify_unrefuted = [&](const OpenedElf& found) -> Result<void> {
    const auto refuted = source.refuted.find(cache_.finder().Spell(found.where));
    if (refuted == source.refuted.end()) return verify(found);
    return Fail("{}: {}", Describe(Miss::kOtherFile), refuted->second);
  };
  return KernelFiles(kernel_, cache_).OpenFirst(paths, verify_unrefuted, attempts);
}

Result<void> KernelFrames::CheckVmlinux(const OpenedElf& found) const {
  const bool is_named = !kernel_.vmlinux.empty();
  if (is_named && cache_.finder().search().trust) return {};
  if (!kernel_.build_id.empty()) return CheckIdentity({.build_id = kernel_.build_id}, found);
  const std::string_view banner = BannerOf(found.elf);
  if (banner.empty() && !is_named) return Fail("it does not state its release");
  SANESYM_TRY(KernelFiles(kernel_, cache_).CheckRelease(banner));
  const std::string_view number = BuildNumberIn(banner);
  if (number.empty() || build_number_.empty() || number == build_number_) return {};
  return Fail("it is build {}, but {} ran", number, build_number_);
}

FoundModule KernelFrames::FindVmlinux(const Source& source, std::vector<Attempt>& attempts) {
  std::vector<SearchPath> paths{{kernel_.vmlinux}};
  if (kernel_.vmlinux.empty()) {
    if (kernel_.release.empty())
      return std::unexpected(Refusal(Miss::kNoFile, "the kernel is not known; pass --vmlinux"));
    paths = KernelFiles(kernel_, cache_).VmlinuxPlaces();
  }
  FoundModule found =
      OpenFirst(source, paths, [&](const OpenedElf& file) { return CheckVmlinux(file); }, attempts);
  if (found || std::ranges::any_of(attempts, &Attempt::exists)) return found;
  return std::unexpected(Refusal(
      Miss::kNoFile, fmt::format("no vmlinux of {} was found; pass --vmlinux", kernel_.release)));
}

FoundModule KernelFrames::FindModule(const Source& source, std::vector<Attempt>& attempts) {
  const KernelModule& module = source.module;
  // Without a heading in the log, vmlinux tells the release.
  KernelDescription kernel = kernel_;
  const Result<OpenedElf> vmlinux = OpenElf(kernel_.vmlinux);
  if (kernel.release.empty() && vmlinux) {
    std::string_view banner = BannerOf(vmlinux->elf);
    kernel.release = TakeWord(banner);
  }
  const KernelFiles files(kernel, cache_);
  const auto open_first = [&](std::span<const SearchPath> paths) {
    const auto verify = [&](const OpenedElf& found) {
      return cache_.finder().search().trust ? Result<void>() : files.CheckModule(module, found);
    };
    return OpenFirst(source, paths, verify, attempts);
  };

  std::vector<SearchPath> paths;
  for (const std::string& path : given_) {
    if (ModuleName(path) == module.name) paths.push_back({path});
  }
  if (FoundModule found = open_first(paths)) return found;
  // That a file of another name has another ID tells nothing, so it is not listed as tried.
  for (const std::string& path : module.build_id.empty() ? given_.first(0) : given_) {
    const Result<OpenedElf> file = OpenElf(path);
    if (file && files.CheckModule(module, *file)) return open_first(std::array{SearchPath{path}});
  }
  for (const SearchPath& root : tree_.Roots(kernel.vmlinux, kernel.release)) {
    if (FoundModule found = open_first(tree_.Find(root, module.name))) return found;
  }
  paths.clear();
  if (!module.build_id.empty()) files.AddOtherPlaces({}, module.build_id, paths);
  FoundModule found = open_first(paths);
  if (found || std::ranges::any_of(attempts, &Attempt::exists)) return found;
  return std::unexpected(
      Refusal(Miss::kNoFile,
              fmt::format("no file of the module {} was found; pass --debug-dir", module.name)));
}

}  // namespace sanesym::cli
