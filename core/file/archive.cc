#include "core/file/archive.h"

#include <ar.h>
#include <libelf.h>
#include <minizip/unzip.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "core/base/checked.h"
#include "core/base/text.h"
#include "core/elf/decompress.h"
#include "core/elf/identity.h"

namespace sanesym {
namespace {

// Lets minizip read from memory.
struct MemoryStream {
  static MemoryStream& Of(voidpf stream) { return *static_cast<MemoryStream*>(stream); }

  zlib_filefunc64_def Functions() {
    return {.zopen64_file = [](voidpf self, const void*, int) { return self; },
            .zread_file = [](voidpf, voidpf self, void* to, uLong size) -> uLong {
              MemoryStream& stream = Of(self);
              const Bytes rest = stream.bytes.subspan(stream.position);
              size = std::min<uint64_t>(size, rest.size());
              std::ranges::copy(rest.first(size), static_cast<uint8_t*>(to));
              stream.position += size;
              return size;
            },
            .ztell64_file = [](voidpf, voidpf self) -> ZPOS64_T { return Of(self).position; },
            .zseek64_file = [](voidpf, voidpf self, ZPOS64_T distance, int origin) -> long {
              MemoryStream& stream = Of(self);
              const uint64_t from = origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                                    : origin == ZLIB_FILEFUNC_SEEK_CUR ? stream.position
                                                                       : stream.bytes.size();
              // A step backwards wraps around.
              if (from + distance > stream.bytes.size()) return -1;
              stream.position = from + distance;
              return 0;
            },
            .zclose_file = [](voidpf, voidpf) { return 0; },
            .zerror_file = [](voidpf, voidpf) { return 0; },
            .opaque = this};
  }

  Bytes bytes;
  uint64_t position = 0;
};

// An entry of the central directory, while it is minizip's current one.
struct ZipEntry {
  [[nodiscard]] bool is_encrypted() const { return (facts.flag & 1) != 0; }
  [[nodiscard]] bool is_stored() const { return facts.compression_method == 0; }

  // As they lie in the archive.
  [[nodiscard]] Result<Bytes> ReadBytes() const {
    if (is_encrypted()) return Fail("the member is encrypted");
    if (!is_stored() && facts.compression_method != Z_DEFLATED) {
      return Fail("the member is compressed by zip's method {}; only deflate is read",
                  facts.compression_method);
    }
    std::optional<Bytes> bytes;
    if (unzOpenCurrentFile2(zip, nullptr, nullptr, /*raw=*/1) == UNZ_OK) {
      bytes = Slice(archive, unzGetCurrentFileZStreamPos64(zip), facts.compressed_size);
      unzCloseCurrentFile(zip);
    }
    if (!bytes || (is_stored() && facts.compressed_size != facts.uncompressed_size))
      return Fail("the member's header in the zip archive is damaged");
    return *bytes;
  }

  Bytes archive;
  unzFile zip;
  unz_file_info64 facts{};
  std::string_view name;
};

// On 64-bit machines, minizip 1.1 overlooks the mark that says that a size is in the extra field.
void TakeZip64Sizes(Bytes extra, unz_file_info64& facts) {
  constexpr uint16_t kZip64Field = 1;
  for (ByteReader fields(extra, std::endian::little); !fields.empty();) {
    const uint16_t id = fields.U16();
    ByteReader field(fields.Take(fields.U16()), std::endian::little);
    for (ZPOS64_T* size : {&facts.uncompressed_size, &facts.compressed_size}) {
      if (id == kZip64Field && *size == UINT32_MAX) *size = field.U64();
    }
  }
}

Result<void> ForEachEntry(Bytes archive, const std::function<void(const ZipEntry&)>& visit) {
  MemoryStream stream{archive};
  zlib_filefunc64_def functions = stream.Functions();
  const std::unique_ptr<void, decltype(&unzClose)> zip(unzOpen2_64("", &functions), unzClose);
  unz_global_info64 whole{};
  if (zip == nullptr || unzGetGlobalInfo64(zip.get(), &whole) != UNZ_OK)
    return Fail("the zip archive is cut or damaged: it has no directory at its end");
  std::string name(UINT16_MAX, '\0');
  std::vector<uint8_t> extra(UINT16_MAX);
  for (uint64_t index = 0; index < whole.number_entry; ++index) {
    ZipEntry entry{archive, zip.get()};
    if ((index == 0 ? unzGoToFirstFile(zip.get()) : unzGoToNextFile(zip.get())) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip.get(), &entry.facts, name.data(), name.size(), extra.data(),
                                extra.size(), nullptr, 0) != UNZ_OK) {
      return Fail("the zip archive's directory is damaged");
    }
    entry.name = std::string_view(name).substr(0, entry.facts.size_filename);
    TakeZip64Sizes(Bytes(extra).first(entry.facts.size_file_extra), entry.facts);
    visit(entry);
  }
  return {};
}

// The one member of a name.
class Choice {
 public:
  void Offer(const std::function<Result<MappedFile>()>& open) {
    chosen_ = std::exchange(is_taken_, true) ? Fail("the archive has several members of this name")
                                             : open();
  }
  [[nodiscard]] const Result<MappedFile>& chosen() const { return chosen_; }

 private:
  bool is_taken_ = false;
  Result<MappedFile> chosen_ = Fail("the archive has no such member");
};

Result<MappedFile> OpenZipMember(const MappedFile& archive, std::string_view name) {
  Choice choice;
  SANESYM_TRY(ForEachEntry(archive.bytes(), [&](const ZipEntry& entry) {
    if (entry.name != name) return;
    choice.Offer([&]() -> Result<MappedFile> {
      const Result<Bytes> bytes = entry.ReadBytes();
      SANESYM_TRY(bytes);
      MappedFile member = archive.Member(*bytes);
      // Its checksum would cost reading all of it, which no loader does either.
      if (entry.is_stored()) return member;
      Result<BigVector<uint8_t>> plain = DecompressDeflate(*bytes, entry.facts.uncompressed_size);
      SANESYM_TRY(plain);
      if (DebugLinkCrc(*plain) != entry.facts.crc)
        return Fail("the member is damaged: its checksum differs");
      return MappedFile::Own(std::move(*plain), member.status());
    });
  }));
  return choice.chosen();
}

Result<MappedFile> OpenArMember(const MappedFile& archive, std::string_view name) {
  using Handle = std::unique_ptr<Elf, decltype(&elf_end)>;
  static const unsigned version = elf_version(EV_CURRENT);
  const std::string_view text = AsText(archive.bytes());
  // libelf does not write to an archive that it only walks.
  const Handle whole(
      version == EV_NONE ? nullptr : elf_memory(const_cast<char*>(text.data()), text.size()),
      elf_end);
  if (elf_kind(whole.get()) != ELF_K_AR) return Fail("the archive is damaged");
  Choice choice;
  int64_t previous = 0;
  for (Elf_Cmd next = ELF_C_READ_MMAP; next != ELF_C_NULL;) {
    const Handle member(elf_begin(-1, ELF_C_READ_MMAP, whole.get()), elf_end);
    const Elf_Arhdr* header = member == nullptr ? nullptr : elf_getarhdr(member.get());
    const int64_t offset = elf_getbase(member.get());
    // A negative size would lead back to an earlier member.
    if (header == nullptr || offset <= std::exchange(previous, offset)) break;
    if (header->ar_name != nullptr && header->ar_name == name) {
      choice.Offer([&]() -> Result<MappedFile> {
        const std::optional<Bytes> bytes = Slice(archive.bytes(), offset, header->ar_size);
        if (!bytes) return Fail("the archive ends inside this member");
        return archive.Member(*bytes);
      });
    }
    next = elf_next(member.get());
  }
  return choice.chosen();
}

}  // namespace

std::optional<MemberPath> MemberPath::Parse(std::string_view path) {
  // The last separator, so that the archive may be a member itself.
  if (const size_t at = path.rfind(kMemberSeparator); at != std::string_view::npos) {
    const std::string_view member = path.substr(at + kMemberSeparator.size());
    if (!member.ends_with(')') || !member.contains('('))
      return MemberPath{path.substr(0, at), member};
  }
  const size_t at = path.rfind('(');
  if (!path.ends_with(')') || at == std::string_view::npos || at == 0 || path[at - 1] == ' ')
    return std::nullopt;
  return MemberPath{path.substr(0, at), path.substr(at + 1, path.size() - at - 2)};
}

bool IsZip(Bytes file) {
  // Its last member may be a zip.
  if (IsAr(file)) return false;
  // A launcher may come before the members, and a comment after the directory's closing record.
  constexpr size_t kClosingBytes = 22;
  return AsText(file).starts_with("PK\3\4") ||
         (file.size() >= kClosingBytes && AsText(file.last(kClosingBytes)).starts_with("PK\5\6"));
}

bool IsAr(Bytes file) { return AsText(file).starts_with(ARMAG); }

Result<std::vector<StoredMember>> ListStoredElfFiles(Bytes zip) {
  std::vector<StoredMember> members;
  SANESYM_TRY(ForEachEntry(zip, [&](const ZipEntry& entry) {
    const Bytes bytes = entry.is_stored() ? entry.ReadBytes().value_or(Bytes()) : Bytes();
    if (AsText(bytes).starts_with(ELFMAG)) {
      members.push_back({std::string(entry.name), static_cast<uint64_t>(bytes.data() - zip.data()),
                         bytes.size()});
    }
  }));
  std::ranges::sort(members, {}, &StoredMember::offset);
  return members;
}

std::vector<std::string> FindCompressedMembers(Bytes zip, std::string_view base_name) {
  std::vector<std::string> names;
  std::ignore = ForEachEntry(zip, [&](const ZipEntry& entry) {
    if (!entry.is_stored() && BaseName(entry.name) == base_name) names.emplace_back(entry.name);
  });
  return names;
}

Result<MappedFile> OpenMember(const MappedFile& archive, std::string_view name) {
  if (IsAr(archive.bytes())) return OpenArMember(archive, name);
  if (IsZip(archive.bytes())) return OpenZipMember(archive, name);
  if (AsText(archive.bytes()).starts_with("!<thin>\n"))
    return Fail("a thin archive holds only paths; name the member's own file");
  return Fail("not in a zip or ar archive");
}

}  // namespace sanesym
