#include "profile/recorded_code.h"

#include <utility>

#include "core/base/hash.h"
#include "core/space/process_code.h"

namespace sanesym::perf {

using unwind::Code;

Code RecordedCode::CodeAt(RuntimeAddress address) const {
  if (recent_.empty()) recent_.resize(size_t{1} << kRecentBits);
  Recent& recent = recent_[address.value * kGoldenRatio >> (64 - kRecentBits)];
  if (recent.address != address || recent.version != space_->version() ||
      !recent.steady.Contains(space_->time())) {
    recent = {address, space_->version(), {}};
    Locate(recent);
  }
  if (recent.source != nullptr && !std::exchange(recent.source->was_read, true))
    read_.push_back(recent.source);
  return recent.code;
}

void RecordedCode::Locate(Recent& recent) const {
  const std::optional<RecordedSpace::Region> region = space_->RegionAt(recent.address);
  if (!MayHoldCode(region)) return;
  const ModuleAddress place = space_->LocateCode(recent.address, recent.steady);
  OpenModule* const open = place.WhyNot() ? nullptr : &Open(*place.module);
  const Module* const module = open == nullptr ? nullptr : open->module.get();
  Code& code = recent.code = CodeIn(region, place, module);
  const bool is_in_file = code.kind == Code::kFile;
  if (module == nullptr || (!is_in_file && code.jit_code.empty())) return;
  code.id =
      IdOf(*place.module, is_in_file ? 0 : code.jit_code.data() - module->file().bytes().data());
  recent.source = open;
}

RecordedCode::OpenModule& RecordedCode::Open(const ModuleHandle& handle) const {
  const auto [entry, is_new] = open_.try_emplace(&handle);
  if (is_new) entry->second.module = handle.Get();
  if (is_new && entry->second.module != nullptr) open_bytes_ += entry->second.module->weight();
  return entry->second;
}

uint64_t RecordedCode::IdOf(const ModuleHandle& handle, uint64_t part) const {
  return uint64_t{bodies_.Add({&handle, part})} + 1;
}

bool RecordedCode::CheckFiles() {
  bool has_changed = false;
  for (OpenModule* open : read_) {
    open->was_read = false;
    has_changed |= open->module->HasChanged(ChangeCheck::kAfterReading);
  }
  read_.clear();
  if (has_changed) CloseAll();
  return has_changed;
}

void RecordedCode::CloseAll() {
  recent_.clear();
  read_.clear();
  open_.clear();
  open_bytes_ = 0;
}

}  // namespace sanesym::perf
