#include "core/space/kernel.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/kernel/kallsyms.h"
#include "core/module/elf_module.h"
#include "core/space/kernel_files.h"
#include "core/space/kernel_lists.h"
#include "core/space/tagged_address.h"

namespace sanesym {
namespace {

struct LoadedModule {
  LoadedModule(const KernelModule& module, ModuleCache& cache, const KernelFiles& files)
      : known(module), file("[" + module.name + "]", cache, [&](std::vector<Attempt>& attempts) {
          return files.FindModule(module, attempts);
        }) {}

  [[nodiscard]] std::optional<ElfAddress> ToElf(RuntimeAddress address,
                                                std::string_view cpu_id) const {
    const auto& sections = placement.Get([&]() -> std::optional<SectionPlacement> {
      const auto module = file.As<ElfModule>();
      if (module == nullptr || module->elf().type() != ET_REL) return std::nullopt;
      return SectionPlacement::OfModule(module->elf(), known, cpu_id);
    });
    return sections ? sections->ToElf(address) : std::nullopt;
  }

  const KernelModule& known;
  ModuleHandle file;
  Lazy<std::optional<SectionPlacement>> placement;
};

// The start of each function whose name no other has.
std::unordered_map<std::string_view, std::optional<uint64_t>> UniqueFunctions(const Module& module,
                                                                              auto is_wanted) {
  std::unordered_map<std::string_view, std::optional<uint64_t>> starts;
  const Listing listing = module.List(kLatest).value_or(Listing());
  for (size_t index = 0; index < listing.count; ++index) {
    NamedRange range = listing.at(index);
    if (range.type != SymbolType::kFunction || range.first != range.start || !is_wanted(range))
      continue;
    range.aliases.push_back(range.name);
    for (const std::string_view name : range.aliases) {
      const auto [entry, is_new] = starts.try_emplace(name, range.start);
      if (!is_new) entry->second.reset();
    }
  }
  return starts;
}

// `distance` is what the list's addresses are above those of vmlinux.
Result<void> CheckSharedSymbols(const ElfModule& vmlinux, const KallsymsModule& list,
                                uint64_t distance) {
  const auto linked =
      UniqueFunctions(vmlinux, [](const NamedRange& range) { return !range.size_inferred; });
  const auto listed = UniqueFunctions(list, [&](const NamedRange& range) {
    return list.list().ModuleAt(ElfAddress(range.start)).empty();
  });
  std::string_view differing;
  for (const auto& [name, start] : listed) {
    const auto found = linked.find(name);
    if (start && found != linked.end() && found->second && *found->second + distance != *start)
      differing = differing.empty() ? name : std::min(differing, name);
  }
  if (differing.empty()) return {};
  return Fail("vmlinux and kallsyms are of different builds: they disagree on {}", differing);
}

class Kernel final : public AddressSpace {
 public:
  Kernel(KernelDescription description, ModuleCache& cache)
      : kernel_(std::move(description)),
        trust_(cache.finder().search().trust),
        files_(kernel_, cache),
        lists_(kernel_, cache.finder()),
        vmlinux_(std::string(kKernelName), cache,
                 [this](std::vector<Attempt>& attempts) { return files_.FindVmlinux(attempts); }) {
    for (KernelModule& known : kernel_.modules) {
      if (known.name.empty()) known.name = ModuleName(known.path);
      const LoadedModule& module = modules_.emplace_back(known, cache, files_);
      module_starts_[known.start] = &module;
      // Since Linux 6.4 a module's data lies apart from its code.
      for (const auto& [section, address] : known.sections) {
        if (!IsFreedAfterLoading(section)) module_starts_[RuntimeAddress(address)] = &module;
      }
    }
  }

  [[nodiscard]] Result<void> CheckGivenFiles() const {
    if (!kernel_.kallsyms.empty() || kernel_.live_root) SANESYM_TRY(lists_.Best());
    // A vmlinux that was found by its build ID shows up a list of another build too.
    if (kernel_.vmlinux.empty() && (kernel_.kallsyms.empty() || vmlinux_.refusal())) return {};
    if (vmlinux_.refusal()) return Fail("{}", vmlinux_.refusal()->reason);
    const std::string& given = kernel_.vmlinux.empty() ? kernel_.kallsyms : kernel_.vmlinux;
    if (!slide()) return Fail("{}: {}", given, slide().error().message);
    return {};
  }

  [[nodiscard]] ModuleAddress Locate(RuntimeAddress address) const override {
    const auto locate = [&](RuntimeAddress untagged) { return Locate(untagged); };
    if (const std::optional<ModuleAddress> place = LocateUntagged(address, locate)) return *place;
    const auto after = module_starts_.upper_bound(address);
    if (after != module_starts_.begin()) {
      const LoadedModule& module = *std::prev(after)->second;
      const bool is_inside = address - module.known.start < module.known.size;
      if (is_inside || !module.known.sections.empty()) {
        std::optional<ElfAddress> placed = module.ToElf(address, kernel_.cpu_id);
        if (is_inside && module.known.sections.empty() && (!placed || IsForArm64(module))) {
          if (const std::optional<ElfAddress> listed = PlaceByList(address, module))
            placed = listed;
        }
        if (placed) return {address, &module.file, *placed};
      }
      if (is_inside) return InListedModule(address, module);
    }
    if (slide()) {
      const auto location = vmlinux_.layout()->Locate(slide()->ToElf(address));
      if (location || location.error() == Miss::kNoOffsets)
        return {address, &vmlinux_, slide()->ToElf(address)};
    }
    return InListedImage(address);
  }

 private:
  // There the kernel's rule depends on the processor, so the list has the last word.
  static bool IsForArm64(const LoadedModule& module) {
    const auto file = module.file.Get();
    return file != nullptr && file->machine() == EM_AARCH64;
  }

  // The list tells where a symbol lay, and so which byte of the module's file this is.
  [[nodiscard]] std::optional<ElfAddress> PlaceByList(RuntimeAddress address,
                                                      const LoadedModule& module) const {
    const auto file = module.file.As<ElfModule>();
    if (file == nullptr || InListedModule(address, module).miss || !lists_.Best())
      return std::nullopt;
    const std::optional<Symbol> listed =
        lists_.Best()->symbols->list().symbols().Find(ElfAddress(address.value));
    if (!listed) return std::nullopt;
    const std::optional<NamedPlace> place =
        file->Find({.name = listed->name(), .offset = address.value - listed->start.value});
    return place && place->byte == place->address ? std::optional(place->address) : std::nullopt;
  }

  [[nodiscard]] ModuleAddress InListedModule(RuntimeAddress address,
                                             const LoadedModule& module) const {
    const Result<KernelList>& list = lists_.Best();
    if (!list) {
      if (module.file.refusal()) return ModuleAddress::Untranslated(address, module.file);
      return ModuleAddress::Missed(address, Miss::kUnplacedInModule, &module.file);
    }
    const std::string_view owner = list->symbols->list().ModuleAt(ElfAddress(address.value));
    const auto lay_there = [&](const KernelModule& listed) {
      return listed.start == module.known.start && listed.name == module.known.name;
    };
    // Only for a recording are the list and the modules from two sources, which must agree.
    const bool holds = (list->is_of_that_moment && !kernel_.anchor_address) ||
                       (list->slide.value == 0 && owner == module.file.name() &&
                        (!list->modules || std::ranges::any_of(*list->modules, lay_there)));
    if (!holds) return ModuleAddress::Missed(address, Miss::kKallsymsOfAnotherTime, &module.file);
    if (owner.empty()) return ModuleAddress::Missed(address, Miss::kGap, &module.file);
    return ModuleAddress::Untranslated(address, *list->handle);
  }

  [[nodiscard]] ModuleAddress InListedImage(RuntimeAddress address) const {
    const Result<KernelList>& list = lists_.ForImage();
    if (!list) {
      if (slide()) return ModuleAddress::Missed(address, Miss::kOutsideKernel, &vmlinux_);
      return ModuleAddress::Untranslated(address, *without_symbols_.Get([&] {
        return std::make_unique<ModuleHandle>(
            std::string(kKernelName),
            Refusal(Miss::kNoKernelSymbols,
                    fmt::format("{}; {}", slide().error().message, list.error().message)));
      }));
    }
    const ElfAddress listed = list->slide.ToElf(address);
    if (!list->symbols->list().ModuleAt(listed).empty() &&
        (list->slide.value != 0 || !list->is_of_that_moment)) {
      return ModuleAddress::Missed(address, Miss::kKallsymsOfAnotherTime, list->handle.get());
    }
    return {address, list->handle.get(), listed};
  }

  // Of vmlinux. It fails if there is none, too.
  const Result<LoadBias>& slide() const {
    return slide_.Get([&]() -> Result<LoadBias> {
      const auto vmlinux = vmlinux_.As<ElfModule>();
      if (vmlinux == nullptr)
        return Fail("{}", vmlinux_.refusal().value_or(Refusal(Miss::kFileChanged)).reason);
      Result<LoadBias> slide = FindSlide(*vmlinux);
      if (slide && !trust_) SANESYM_TRY(CheckAgreement(*vmlinux, *slide));
      return slide;
    });
  }

  Result<LoadBias> FindSlide(const ElfModule& vmlinux) const {
    if (kernel_.anchor_address) {
      const std::optional<uint64_t> linked = vmlinux.LinkedValue(kernel_.anchor);
      if (!linked) return Fail("vmlinux has no symbol {}", kernel_.anchor);
      return LoadBias{kernel_.anchor_address->value - *linked};
    }
    const Result<KernelList>& list = lists_.Best();
    if (!list) return Fail("the KASLR slide is not known: {}", list.error().message);
    for (const std::string_view name : {"_text", "_stext", "_etext"}) {
      const std::optional<uint64_t> linked = vmlinux.LinkedValue(name);
      const std::optional<uint64_t> listed = list->symbols->list().ValueOf(name);
      if (linked && listed) return LoadBias{*listed - *linked};
    }
    return Fail("the KASLR slide is not known: kallsyms has no _text or _stext");
  }

  // A build ID has settled it, unless the user has brought a list as well.
  Result<void> CheckAgreement(const ElfModule& vmlinux, LoadBias slide) const {
    if (!kernel_.build_id.empty() && kernel_.kallsyms.empty()) return {};
    if (!HasRecordedSize(kernel_, slide,
                         [&](std::string_view name) { return vmlinux.LinkedValue(name); }))
      return Fail("it is not the kernel that ran, which ended elsewhere");
    const Result<KernelList>& list = lists_.Best();
    if (!list) return {};
    const uint64_t distance = slide.value - list->slide.value;
    for (const std::string_view name : {"_text", "_stext", "_etext"}) {
      const std::optional<uint64_t> linked = vmlinux.LinkedValue(name);
      const std::optional<uint64_t> listed = list->symbols->list().ValueOf(name);
      if (linked && listed && *linked + distance != *listed)
        return Fail("vmlinux and kallsyms are of different builds: they disagree on {}", name);
    }
    return CheckSharedSymbols(vmlinux, *list->symbols, distance);
  }

  KernelDescription kernel_;
  bool trust_;
  KernelFiles files_;
  KernelLists lists_;
  ModuleHandle vmlinux_;
  std::deque<LoadedModule> modules_;
  std::map<RuntimeAddress, const LoadedModule*> module_starts_;
  Lazy<Result<LoadBias>> slide_;
  Lazy<std::unique_ptr<const ModuleHandle>> without_symbols_;
};

}  // namespace

Result<std::unique_ptr<const AddressSpace>> OpenKernel(KernelDescription description,
                                                       ModuleCache& cache) {
  auto kernel = std::make_unique<const Kernel>(std::move(description), cache);
  SANESYM_TRY(kernel->CheckGivenFiles());
  return kernel;
}

}  // namespace sanesym
