#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/image.h"
#include "core/source_lines.h"

namespace sanesym::cli {

// An image as the drop-in commands ask it. Thread-safe.
class Module {
 public:
  explicit Module(Image image);

  [[nodiscard]] const Image& image() const { return image_; }
  void Prepare(std::span<const ElfAddress> addresses) const { lines_.Prepare(addresses); }

  // The address that other tools mean by a number, and back. To them each section of a relocatable
  // file starts at 0, and a number is in the first code section that is long enough, else in
  // the first data section that has a symbol there.
  [[nodiscard]] ElfAddress Place(uint64_t stated) const;
  [[nodiscard]] uint64_t AsStated(ElfAddress address) const;

  // Clients send the all-ones address to find the end of an answer, so it never resolves.
  [[nodiscard]] std::optional<Symbol> SymbolAt(ElfAddress address) const;

  // Innermost first. Without line data, one frame that holds only the symbol; else none.
  std::optional<Symbol> FramesAt(ElfAddress address, std::vector<Frame>& frames) const;

  // Unset unless exactly one address has a symbol of this name.
  [[nodiscard]] std::optional<ElfAddress> AddressOf(std::string_view name) const;

 private:
  [[nodiscard]] bool Resolves(ElfAddress address) const {
    return address.value < image_.file().elf.max_address();
  }

  Image image_;
  SourceLines lines_;
  // Of a relocatable file: each code section that is longer than all before it, and the data.
  std::vector<Extent> code_;
  std::vector<Extent> data_;
  mutable std::once_flag names_once_;
  mutable std::unordered_map<std::string_view, std::optional<ElfAddress>> address_by_name_;
};

}  // namespace sanesym::cli
