#include "corpus/loader.h"

namespace sanesym::corpus {

std::vector<Mapping> Load(const Linked& linked, Loader loader, uint64_t page_size, LoadBias bias) {
  const auto whole_pages = [&](uint64_t size) { return (size + page_size - 1) & -page_size; };
  std::vector<Mapping> mappings;
  bool split_relro = loader == Loader::kLdSo;
  for (const Segment& segment : linked.segments) {
    const uint64_t lead = segment.address.value % page_size;
    Mapping mapping{bias.ToRuntime(segment.address - lead), whole_pages(lead + segment.file_size),
                    segment.offset - lead, segment.executable};
    // ld.so maps the page that a zero-filled segment starts in, and clears it. The kernel does not.
    if (mapping.size == 0 || (segment.file_size == 0 && loader == Loader::kKernel)) continue;
    if (loader == Loader::kLdSoCalls && mappings.empty()) {
      mapping.size =
          whole_pages(lead + (linked.segments.back().extent().last - segment.address) + 1);
    }
    if (split_relro && segment.writable && mapping.size > page_size) {
      split_relro = false;
      mappings.push_back({mapping.start, page_size, mapping.offset, mapping.executable});
      mapping = {mapping.start + page_size, mapping.size - page_size, mapping.offset + page_size,
                 mapping.executable};
    }
    mappings.push_back(mapping);
  }
  return mappings;
}

}  // namespace sanesym::corpus
