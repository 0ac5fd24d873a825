#include "core/module/module_cache.h"

#include <algorithm>
#include <utility>

#include "core/module/elf_module.h"

namespace sanesym {
namespace {

// A JIT's file is read again each time that it grows, and its copies must not fill the cache.
bool HasGrownInto(const Module& earlier, const Module& later) {
  const FileStatus& before = earlier.file().status();
  const FileStatus& now = later.file().status();
  return (later.kind() == ModuleKind::kJitDump || later.kind() == ModuleKind::kPerfMap) &&
         now.inode.number != 0 && before.inode == now.inode && before.size < now.size;
}

}  // namespace

size_t ModuleCache::size() const {
  const std::lock_guard lock(mutex_);
  return modules_.size();
}

std::vector<std::shared_ptr<const Module>> ModuleCache::ElfModulesOfSize(size_t bytes) const {
  std::vector<std::shared_ptr<const Module>> found;
  const std::lock_guard lock(mutex_);
  std::ranges::copy_if(modules_, std::back_inserter(found), [&](const auto& module) {
    return module->kind() == ModuleKind::kElf && module->file().bytes().size() == bytes;
  });
  return found;
}

Result<std::shared_ptr<const Module>> ModuleCache::LoadElf(OpenedElf file,
                                                           const FileSearch& search) {
  const auto similar = ElfModulesOfSize(file.mapping.bytes().size());
  for (const std::shared_ptr<const Module>& known : similar) {
    if (file.mapping.status().IsUntouchedSince(known->file().status()) &&
        !known->HasChanged(ChangeCheck::kBeforeReading)) {
      return known;
    }
  }
  const Result<std::shared_ptr<const ElfModule>> module = ElfModule::Open(std::move(file), search);
  SANESYM_TRY(module);
  for (const std::shared_ptr<const Module>& known : similar) {
    if ((*module)->IsCopyOf(static_cast<const ElfModule&>(*known))) return known;
  }
  return Keep(*module);
}

std::shared_ptr<const Module> ModuleCache::Keep(std::shared_ptr<const Module> module) {
  NoteUse(*module);
  // Declared first, so that they are closed after the lock is released.
  std::vector<std::shared_ptr<const Module>> dropped;
  const std::lock_guard lock(mutex_);
  const auto drop = [&](auto known) {
    dropped.push_back(*known);
    bytes_ -= (*known)->weight();
    std::swap(*known, modules_.back());
    modules_.pop_back();
  };
  const auto outgrown = std::ranges::find_if(
      modules_, [&](const auto& known) { return HasGrownInto(*known, *module); });
  if (outgrown != modules_.end()) drop(outgrown);
  modules_.push_back(module);
  bytes_ += module->weight();
  while (modules_.size() > limits_.modules ||
         (bytes_ > limits_.bytes && modules_.size() > limits_.least_modules)) {
    drop(std::ranges::min_element(modules_, {}, [](const auto& known) {
      return known->last_use_.load(std::memory_order_relaxed);
    }));
  }
  return module;
}

}  // namespace sanesym
