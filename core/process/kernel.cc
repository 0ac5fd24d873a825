#include "core/process/kernel.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/elf/symbol_table.h"
#include "core/process/kallsyms.h"

namespace sanesym {
namespace {

constexpr std::string_view kKernelName = "[kernel.kallsyms]";

std::optional<uint64_t> LinkedValue(const Image& image, std::string_view name) {
  for (const OpenedElf* file : {&image.file(), image.debug_file()}) {
    Damage reported_elsewhere;
    const auto table = file == nullptr ? std::nullopt : FindSymtab(file->elf, reported_elsewhere);
    if (table) return FindSymbolValue(*table, name);
  }
  return std::nullopt;
}

// Finds vmlinux and the files of modules.
class KernelFiles {
 public:
  KernelFiles(const FileCache& cache, std::string release)
      : cache_(cache), root_(cache.search().debug.sysroot), release_(std::move(release)) {}

  void FindVmlinux(const std::vector<uint8_t>& build_id, FileHunt& hunt) const {
    if (build_id.empty()) return hunt.GiveUp("the kernel's build ID is not known");
    std::vector<std::string> paths;
    for (const auto& [before, after] : {std::pair("/usr/lib/debug/boot/vmlinux-", ""),
                                        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
                                        {"/usr/lib/debug/boot/vmlinux-", ".debug"},
                                        {"/lib/modules/", "/build/vmlinux"},
                                        {"/boot/vmlinux-", ""}}) {
      paths.push_back(before + release_ + after);
    }
    paths.emplace_back("/boot/vmlinux");
    Find(paths, {"vmlinux-" + release_, "vmlinux"}, build_id, hunt);
    hunt.GiveUp(fmt::format("no vmlinux with build ID {} was found", ToHex(build_id)));
  }

  void FindModule(const KernelModule& module, FileHunt& hunt) const {
    const bool has_path = module.path.starts_with('/');
    if (module.build_id.empty() && !has_path) return hunt.GiveUp("its build ID is not known");
    std::vector<std::string> paths;
    const std::string installed = has_path ? module.path : InstalledPath(module.name);
    if (!installed.empty()) paths.push_back(installed);
    if (!installed.empty() && !module.build_id.empty()) {
      // Debug packages have a whole copy of each module, never compressed.
      const size_t start = installed.starts_with("/usr/") ? 4 : 0;
      const std::string copy =
          "/usr/lib/debug" + installed.substr(0, installed.rfind(".ko")).substr(start) + ".ko";
      paths.insert(paths.begin(), copy);
    }
    Find(paths, {module.name + ".ko"}, module.build_id, hunt);
  }

 private:
  // `paths` are the system's, and `names` are sought in the debug directories.
  void Find(std::span<const std::string> paths, const std::vector<std::string>& names,
            const std::vector<uint8_t>& build_id, FileHunt& hunt) const {
    const auto verify = [&](const OpenedElf& found) {
      return CheckIdentity({.build_id = build_id}, found);
    };
    for (const std::string& path : paths) hunt.Try(path, root_, verify);
    if (build_id.empty()) return;
    for (const std::string& directory : cache_.search().debug.debug_dirs) {
      for (const std::string& name : names) {
        hunt.Try(fmt::format("{}/{}", directory, name), {}, verify);
      }
    }
    for (const std::string& path : cache_.InBuildIdCache(build_id, "elf")) {
      hunt.Try(path, {}, verify);
    }
    for (const SearchPath& path : DebugFinder(cache_.search().debug).ByBuildId(build_id)) {
      hunt.Try(path.path, path.in_sysroot ? root_ : "", verify);
    }
  }

  // Each line of modules.dep starts with a module's path and a colon. Empty if it is not listed.
  [[nodiscard]] std::string InstalledPath(std::string_view name) const {
    const std::string folder = fmt::format("/lib/modules/{}/", release_);
    const MappedFile list = MappedFile::Open(folder + "modules.dep", root_).value_or(MappedFile());
    for (std::string_view text = AsText(list.bytes()); !text.empty();) {
      std::string_view line = TakeUntil(text, '\n');
      const std::string_view path = TakeUntil(line, ':');
      if (ModuleName(path) == name)
        return fmt::format("{}{}", path.starts_with('/') ? "" : folder, path);
    }
    return {};
  }

  const FileCache& cache_;
  std::string root_;
  std::string release_;
};

// A list of symbols, and how far it can be trusted for the kernel that ran.
struct List {
  Kallsyms symbols;
  // Not 0 if the list is from another boot.
  LoadBias slide;
  // BPF programs come and go, so a list that is read later says nothing about them.
  bool is_of_that_moment = false;
  // Unset if it is not known where the modules lay when the list was made.
  std::optional<std::vector<KernelModule>> modules;
};

struct Module {
  KernelModule known;
  std::string label;
  const CachedFile* file;
  Lazy<SectionPlacement> placement;
};

}  // namespace

class Kernel::State {
 public:
  State(KernelDescription description, FileCache& files)
      : kernel_(std::move(description)), files_(files) {
    const KernelFiles finder(files, kernel_.release);
    vmlinux_ = &files.Add(std::string(kKernelName), [finder, given = kernel_.vmlinux,
                                                     id = kernel_.build_id](FileHunt& hunt) {
      if (given.empty()) return finder.FindVmlinux(id, hunt);
      hunt.Try(given, {}, [&](const OpenedElf& file) { return CheckIdentity({{}, id}, file); });
    });
    for (KernelModule& known : kernel_.modules) {
      if (known.name.empty()) known.name = ModuleName(known.path);
      const std::string label = "[" + known.name + "]";
      const CachedFile& file =
          files.Add(label, [finder, known](FileHunt& hunt) { finder.FindModule(known, hunt); });
      const Module& module = modules_.emplace_back(known, label, &file);
      module_starts_[known.start] = &module;
      // Since Linux 6.4 a module's data lies apart from its code.
      for (const auto& [section, address] : known.sections) {
        if (!IsFreedAfterLoading(section)) module_starts_[RuntimeAddress(address)] = &module;
      }
    }
  }

  [[nodiscard]] Result<void> CheckGivenFiles() const {
    if (!kernel_.kallsyms.empty() || kernel_.live_root) SANESYM_TRY(list());
    if (kernel_.vmlinux.empty()) return {};
    if (vmlinux_->image() == nullptr) return Fail("{}", vmlinux_->refusal());
    if (!slide()) return Fail("{}: {}", kernel_.vmlinux, slide().error().message);
    return {};
  }

  [[nodiscard]] Resolution Lookup(RuntimeAddress address) const {
    const auto after = module_starts_.upper_bound(address);
    const Module* module = after == module_starts_.begin() ? nullptr : std::prev(after)->second;
    if (module != nullptr) {
      const bool is_inside = address - module->known.start < module->known.size;
      if (is_inside || !module->known.sections.empty()) {
        if (const auto placed = PlaceInModule(*module, address)) {
          return Resolution::In(*module->file, *placed);
        }
      }
      if (is_inside) return InList(address, module);
    }
    if (slide()) {
      const ElfAddress linked = slide()->ToElf(address);
      if (vmlinux_->image()->file().elf.SegmentAt(linked) != nullptr) {
        return Resolution::In(*vmlinux_, linked);
      }
    }
    return InList(address, nullptr);
  }

 private:
  static std::optional<ElfAddress> PlaceInModule(const Module& module, RuntimeAddress address) {
    const Image* image = module.file->image();
    if (image == nullptr || image->file().elf.type() != ET_REL) return std::nullopt;
    return module.placement
        .Get([&] { return SectionPlacement::OfModule(image->file().elf, module.known); })
        .ToElf(address);
  }

  // `module` is the one that is known to hold the address.
  Resolution InList(RuntimeAddress address, const Module* module) const {
    Resolution found{.kind = Resolution::Kind::kKernelList,
                     .object = module == nullptr ? kKernelName : module->label};
    const Result<List>& known = module == nullptr ? ListOfImage() : list();
    if (!known) {
      found.reason = module != nullptr ? WhyNoModule(*module)
                     : slide()         ? "outside vmlinux and all known modules"
                                       : std::string_view(WhyNoSymbols());
      return found;
    }
    const ElfAddress listed =
        module == nullptr ? known->slide.ToElf(address) : ElfAddress(address.value);
    const std::string_view owner = known->symbols.ModuleAt(listed);
    if (!IsCurrent(*known, owner, module)) {
      found.reason = "kallsyms does not tell what lay here at that time";
      return found;
    }
    if (!owner.empty()) found.object = owner;
    if (!found.Name(known->symbols.symbols(), listed)) found.reason = Describe(Miss::kGap);
    return found;
  }

  // Whether what the list has at an address lay there in the kernel that ran.
  static bool IsCurrent(const List& list, std::string_view owner, const Module* module) {
    if (owner.empty()) return module == nullptr || list.is_of_that_moment;
    if (list.slide.value != 0) return false;
    if (list.is_of_that_moment) return true;
    if (module == nullptr || owner != module->label) return false;
    const auto& then = list.modules;
    return !then || std::ranges::any_of(*then, [&](const KernelModule& other) {
      return other.start == module->known.start && other.name == module->known.name;
    });
  }

  static std::string_view WhyNoModule(const Module& module) {
    if (module.file->image() == nullptr) return module.file->refusal();
    return "where this part of the module lay is not known";
  }

  const std::string& WhyNoSymbols() const {
    return why_no_symbols_.Get(
        [&] { return fmt::format("{}; {}", slide().error().message, list().error().message); });
  }

  const Result<List>& list() const {
    return list_.Get([&] { return FindList(); });
  }

  Result<List> FindList() const {
    if (!kernel_.kallsyms.empty()) return ReadList(kernel_.kallsyms, {}, /*trusted=*/true);
    if (kernel_.live_root) return ReadList("/proc/kallsyms", *kernel_.live_root, /*trusted=*/true);

    const bool has_id = !kernel_.build_id.empty();
    if (!has_id && kernel_.release.empty()) return Fail("nothing tells which kernel ran");
    Result<List> found =
        Fail("the running kernel is another, and no kallsyms of this one is saved");
    KernelDescription running = DescribeRunningKernel();
    if (has_id ? IsSameBuildId(kernel_.build_id, running.build_id)
               : kernel_.release == running.release) {
      found = ReadList("/proc/kallsyms", {}, /*trusted=*/false);
      if (found) found->modules = std::move(running.modules);
      if (found && found->slide.value == 0) return found;
      if (found && !has_id) return Fail("the running kernel may be another build");
    }
    if (Result<List> saved = ReadSavedList()) return saved;
    return found;
  }

  // Outside modules, perf's copy says the same as /proc/kallsyms, which the kernel is slow to
  // print.
  const Result<List>& ListOfImage() const {
    if (!kernel_.kallsyms.empty() || kernel_.live_root) return list();
    const Result<List>& saved = saved_list_.Get([&] { return ReadSavedList(); });
    return saved ? saved : list();
  }

  Result<List> ReadSavedList() const {
    for (const std::string& path : files_.InBuildIdCache(kernel_.build_id, "kallsyms")) {
      if (Result<List> saved = ParseList(MappedFile::Open(path), path, /*trusted=*/false))
        return saved;
    }
    return Fail("no kallsyms of this kernel is saved");
  }

  Result<List> ReadList(const std::string& path, const std::string& root, bool trusted) const {
    return ParseList(MappedFile::Read(path, root), root + path, trusted);
  }

  // A list that is not trusted to be of the same boot has to show that by the anchor.
  Result<List> ParseList(const Result<MappedFile>& file, const std::string& path,
                         bool trusted) const {
    Result<Kallsyms> symbols =
        file ? Kallsyms::Parse(file->bytes(), kernel_.modules) : std::unexpected(file.error());
    if (!symbols) return Fail("{}: {}", path, symbols.error().message);
    LoadBias slide;
    const std::optional<uint64_t> anchor = symbols->ValueOf(kernel_.anchor);
    if (anchor && kernel_.anchor_address) {
      slide.value = kernel_.anchor_address->value - *anchor;
    } else if (!trusted) {
      return Fail("{} may be of another boot, since the address of {} is not known", path,
                  kernel_.anchor);
    }
    if (trusted && IsOfAnotherBuild(*symbols, slide))
      return Fail("{}: it is not of the kernel that ran, which ended elsewhere", path);
    return List{std::move(*symbols), slide, trusted};
  }

  [[nodiscard]] bool IsOfAnotherBuild(const Kallsyms& symbols, LoadBias slide) const {
    // Such an end may be the start of a module, or that of all memory.
    constexpr uint64_t kPage = 4096;
    if (!kernel_.end || (kernel_.end->value + 1) % kPage <= 1) return false;
    const uint64_t end = slide.ToElf(*kernel_.end).value;
    const std::optional<uint64_t> code_end = symbols.ValueOf("_etext");
    return code_end && code_end != end && symbols.ValueOf("_edata") != end;
  }

  // Of vmlinux. It fails if there is none, too.
  const Result<LoadBias>& slide() const {
    return slide_.Get([&] { return FindSlide(); });
  }

  Result<LoadBias> FindSlide() const {
    const Image* image = vmlinux_->image();
    if (image == nullptr) return Fail("{}", vmlinux_->refusal());
    if (kernel_.anchor_address) {
      const std::optional<uint64_t> linked = LinkedValue(*image, kernel_.anchor);
      if (!linked) return Fail("vmlinux has no symbol {}", kernel_.anchor);
      return LoadBias{kernel_.anchor_address->value - *linked};
    }
    if (!list()) return Fail("the KASLR slide is not known: {}", list().error().message);
    std::optional<LoadBias> slide;
    for (const std::string_view name : {"_text", "_stext", "_etext"}) {
      const std::optional<uint64_t> linked = LinkedValue(*image, name);
      const std::optional<uint64_t> listed = list()->symbols.ValueOf(name);
      if (!linked || !listed) continue;
      if (slide && slide->value != *listed - *linked) {
        return Fail("vmlinux and kallsyms are of different builds: they disagree on {}", name);
      }
      slide = LoadBias{*listed - *linked};
    }
    if (!slide) return Fail("the KASLR slide is not known: kallsyms has no _text or _stext");
    return *slide;
  }

  KernelDescription kernel_;
  FileCache& files_;
  const CachedFile* vmlinux_;
  std::deque<Module> modules_;
  std::map<RuntimeAddress, const Module*> module_starts_;
  Lazy<Result<List>> list_;
  Lazy<Result<List>> saved_list_;
  Lazy<Result<LoadBias>> slide_;
  Lazy<std::string> why_no_symbols_;
};

Kernel::Kernel(std::unique_ptr<const State> state) : state_(std::move(state)) {}
Kernel::Kernel(Kernel&&) noexcept = default;
Kernel& Kernel::operator=(Kernel&&) noexcept = default;
Kernel::~Kernel() = default;

Result<Kernel> Kernel::Open(KernelDescription description, FileCache& files) {
  auto state = std::make_unique<const State>(std::move(description), files);
  SANESYM_TRY(state->CheckGivenFiles());
  return Kernel(std::move(state));
}

Resolution Kernel::Lookup(RuntimeAddress address) const { return state_->Lookup(address); }

}  // namespace sanesym
