#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/file/opened_elf.h"
#include "core/module/module.h"

namespace sanesym {

// What it takes to place an ELF file in a process and to know it again: its segments and its build
// ID. It reads no symbols, seeks no debug file, and does not keep the file open.
class HeaderModule final : public Module {
 public:
  // The error does not repeat the path.
  static Result<std::shared_ptr<const HeaderModule>> Open(const std::string& path);
  explicit HeaderModule(const OpenedElf& file);

  [[nodiscard]] uint16_t machine() const override { return machine_; }
  [[nodiscard]] Bytes build_id() const override { return build_id_; }
  [[nodiscard]] const Layout* layout() const override { return &layout_; }

  // Every address is a miss.
  size_t Lookup(std::span<const ElfAddress> addresses, const Query& query, ListArena& lists,
                std::span<Answer> answers) const override;
  [[nodiscard]] std::vector<std::string> Explain(const Answer& answer, const Query& query,
                                                 bool by_offset) const override;
  [[nodiscard]] Result<Listing> List(uint64_t /*time*/) const override { return Listing(); }

 private:
  Layout layout_;
  uint16_t machine_;
  std::vector<uint8_t> build_id_;
};

}  // namespace sanesym
