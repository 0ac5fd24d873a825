#include "core/space/kernel_lists.h"

#include <utility>

#include "core/file/identity.h"
#include "core/kernel/kallsyms.h"

namespace sanesym {

bool HasRecordedSize(const KernelDescription& kernel, LoadBias slide,
                     const std::function<std::optional<uint64_t>(std::string_view)>& value_of) {
  const std::optional<uint64_t> code_end = kernel.end ? value_of("_etext") : std::nullopt;
  if (!code_end) return true;
  const uint64_t end = slide.ToElf(*kernel.end).value;
  // An end at a page may be the start of a module, or the end of all memory.
  if ((kernel.end->value + 1) % kSmallestPage <= 1) return end - 1 >= *code_end - 1;
  return code_end == end || value_of("_edata") == end;
}

const Result<KernelList>& KernelLists::Best() const {
  return best_.Get([&] { return FindBest(); });
}

// perf's copy says the same as /proc/kallsyms, which the kernel is slow to print.
const Result<KernelList>& KernelLists::ForImage() const {
  if (!kernel_.kallsyms.empty() || kernel_.live_root) return Best();
  const Result<KernelList>& saved = saved_.Get([&] { return ReadSaved(); });
  return saved ? saved : Best();
}

Result<KernelList> KernelLists::FindBest() const {
  const std::string own = "/proc/kallsyms";
  if (!kernel_.kallsyms.empty())
    return Parse(MappedFile::Read(kernel_.kallsyms), kernel_.kallsyms, /*is_of_that_moment=*/true);
  if (const std::optional<std::string>& root = kernel_.live_root)
    return Parse(MappedFile::Read(own, *root), *root + own, /*is_of_that_moment=*/true);

  const bool has_id = !kernel_.build_id.empty();
  if (!has_id && !kernel_.anchor_address) return Fail("nothing tells which kernel ran");
  Result<KernelList> found =
      Fail("the running kernel is another, and no kallsyms of this one is saved");
  KernelDescription running = DescribeRunningKernel();
  // A recording that is cut has lost the release too, but the kernel's place and size remain.
  if (has_id ? IsSameBuildId(kernel_.build_id, running.build_id)
             : kernel_.is_of_this_host &&
                   (kernel_.release.empty() || kernel_.release == running.release)) {
    found = Parse(MappedFile::Read(own), own, /*is_of_that_moment=*/false);
    if (found) found->modules = std::move(running.modules);
    if (found && found->slide.value == 0) return found;
    if (found && !has_id) return Fail("the running kernel may be another build");
  }
  if (Result<KernelList> saved = ReadSaved()) return saved;
  return found;
}

Result<KernelList> KernelLists::ReadSaved() const {
  for (const SearchPath& path : finder_.InPerfsCache(kernel_.build_id, "kallsyms")) {
    if (Result<KernelList> saved =
            Parse(finder_.Open(path), path.path, /*is_of_that_moment=*/false))
      return saved;
  }
  return Fail("no kallsyms of this kernel is saved");
}

// A list that may be of another boot has to show its slide by the anchor.
Result<KernelList> KernelLists::Parse(const Result<MappedFile>& file, const std::string& path,
                                      bool is_of_that_moment) const {
  const auto module =
      file ? KallsymsModule::Open(*file, kernel_.modules) : std::unexpected(file.error());
  if (!module) return Fail("{}: {}", path, module.error().message);
  const Kallsyms& list = (*module)->list();
  LoadBias slide;
  const std::optional<uint64_t> anchor = list.ValueOf(kernel_.anchor);
  if (anchor && kernel_.anchor_address) {
    slide.value = kernel_.anchor_address->value - *anchor;
  } else if (!is_of_that_moment || (kernel_.anchor_address && !finder_.search().trust)) {
    return Fail("{} may be of another boot, since the address of {} is not known", path,
                kernel_.anchor);
  }
  if (!finder_.search().trust &&
      !HasRecordedSize(kernel_, slide, [&](std::string_view name) { return list.ValueOf(name); }))
    return Fail("{}: it is not of the kernel that ran, which ended elsewhere", path);
  return KernelList{*module, std::make_unique<ModuleHandle>(std::string(kKernelName), *module),
                    slide, is_of_that_moment};
}

}  // namespace sanesym
