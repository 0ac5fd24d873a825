#include "core/module/header_module.h"

#include "core/elf/identity.h"

namespace sanesym {

Result<std::shared_ptr<const HeaderModule>> HeaderModule::Open(const std::string& path) {
  const Result<OpenedElf> file = OpenElf(path);
  SANESYM_TRY(file);
  return std::make_shared<const HeaderModule>(*file);
}

HeaderModule::HeaderModule(const OpenedElf& file)
    : Module(ModuleKind::kElf, MappedFile::Own({}, file.mapping.status())),
      layout_(file.elf.segments(), !file.elf.is_debug_only()),
      machine_(file.elf.machine()) {
  const Bytes id = BuildId(file.elf);
  build_id_.assign(id.begin(), id.end());
}

size_t HeaderModule::Lookup(std::span<const ElfAddress> addresses, const Query& /*query*/,
                            ListArena& /*lists*/, std::span<Answer> answers) const {
  for (size_t i = 0; i < addresses.size(); ++i) {
    answers[i].address = addresses[i];
    SetMiss(Miss::kGap, answers[i]);
  }
  return addresses.size();
}

std::vector<std::string> HeaderModule::Explain(const Answer& /*answer*/, const Query& /*query*/,
                                               bool /*by_offset*/) const {
  return {"only the file's headers were read"};
}

}  // namespace sanesym
