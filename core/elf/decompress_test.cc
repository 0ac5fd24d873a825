#include "core/elf/decompress.h"

#include <gtest/gtest.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <random>
#include <string>

namespace sanesym {
namespace {

// Text that compresses, then noise that zlib stores as it is.
std::string Sample() {
  std::mt19937 random(1);
  std::string text;
  while (text.size() < 300'000) text += std::to_string(random() % 50);
  while (text.size() < 700'000) text += static_cast<char>(random());
  return text;
}

std::string Deflate(const std::string& text, decltype(&libdeflate_zlib_compress) compress) {
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(1);
  std::string out(2 * text.size(), '\0');
  out.resize(compress(compressor, text.data(), text.size(), out.data(), out.size()));
  libdeflate_free_compressor(compressor);
  return out;
}

std::string Zstd(const std::string& text) {
  std::string out(2 * text.size(), '\0');
  out.resize(ZSTD_compress(out.data(), out.size(), text.data(), text.size(), 1));
  return out;
}

std::string Xz(const std::string& text) {
  std::string out(2 * text.size(), '\0');
  size_t size = 0;
  EXPECT_EQ(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, AsBytes(text).data(), text.size(),
                                    reinterpret_cast<uint8_t*>(out.data()), &size, out.size()),
            LZMA_OK);
  return out.substr(0, size);
}

Result<std::string> Decompress(uint32_t type, size_t size, const std::string& stream,
                               uint64_t length = UINT64_MAX) {
  const uint32_t header[] = {type, static_cast<uint32_t>(size), 1};
  const std::string section =
      std::string(reinterpret_cast<const char*>(header), sizeof header) + stream;
  const Result<CompressedSection> compressed =
      CompressedSection::FromElfHeader(AsBytes(section), /*is_64_bit=*/false, std::endian::native);
  SANESYM_TRY(compressed);
  const Result<BigVector<uint8_t>> bytes = compressed->Decompress(length);
  SANESYM_TRY(bytes);
  return std::string(AsText(*bytes));
}

TEST(CompressedSection, GivesAnyPrefixAndChecksTheWhole) {
  const std::string text = Sample();
  const std::string two_frames = Zstd(text.substr(0, 1000)) + Zstd(text.substr(1000));
  for (const auto& [type, stream] :
       {std::pair(1U, Deflate(text, libdeflate_zlib_compress)), std::pair(2U, two_frames)}) {
    for (size_t length = 1; length < text.size() + 20'000; length += 19'997) {
      const std::string prefix = Decompress(type, text.size(), stream, length).value();
      EXPECT_GE(prefix.size(), std::min(length, text.size()));
      EXPECT_TRUE(text.starts_with(prefix)) << type << ' ' << length;
    }
    EXPECT_LT(Decompress(type, text.size(), stream, 10)->size(), text.size());
    EXPECT_FALSE(Decompress(type, text.size() - 1, stream));
    EXPECT_FALSE(Decompress(type, text.size() + 1, stream));
    EXPECT_FALSE(Decompress(type, text.size(), stream.substr(0, stream.size() - 1)));
  }
}

TEST(CompressedSection, RefusesBadHeaders) {
  EXPECT_EQ(Decompress(3, 1, "x").error().message, "compression type 3 is unknown");
  EXPECT_EQ(Decompress(1, 4'000'000'000, "x").error().message,
            "1 compressed bytes claim to hold 4000000000, over the limit of 1049608");
  EXPECT_FALSE(CompressedSection::FromElfHeader(AsBytes("\1"), true, std::endian::little));
  EXPECT_FALSE(CompressedSection::FromGnuHeader(AsBytes("ZLIB")));
  EXPECT_FALSE(CompressedSection::FromGnuHeader(AsBytes("not compressed at all")));
}

TEST(DecompressXz, GrowsItsOutputUpToTheLimit) {
  const std::string text = Sample().substr(0, 1000) + std::string(500'000, 'x');
  const std::string stream = Xz(text);
  EXPECT_TRUE(AsText(DecompressXz(AsBytes(stream)).value()) == text);
  EXPECT_FALSE(DecompressXz(AsBytes(stream).first(stream.size() - 1)));
  EXPECT_FALSE(DecompressXz({}));
  EXPECT_TRUE(DecompressXz(AsBytes(Xz(std::string(4 << 20, 'x'))))
                  .error()
                  .message.contains("over the limit"));
}

TEST(DecompressFile, GivesExactlyWhatWasPacked) {
  // The zeros make the output outgrow its first guess after all input has been read.
  const std::string text = Sample().substr(0, 1000) + std::string(100'000, '\0');
  for (const std::string& stream :
       {Xz(text), Zstd(text), Deflate(text, libdeflate_gzip_compress)}) {
    EXPECT_TRUE(AsText(DecompressFile(AsBytes(stream)).value()) == text);
    EXPECT_TRUE(AsText(DecompressFile(AsBytes(stream + stream)).value()) == text + text);
    EXPECT_FALSE(DecompressFile(AsBytes(stream).first(stream.size() - 1)));
  }
}

TEST(StatedSizes, MayReachTheirLimit) {
  for (const size_t past : {0, 1}) {
    const size_t size = (1 << 20) + past;
    EXPECT_EQ(Decompress(1, size + 1032, "x").error().message.contains("limit"), past == 1);
    EXPECT_EQ(DecompressDeflate(AsBytes("x"), size + 64).error().message.contains("limit"),
              past == 1);
  }
}

}  // namespace
}  // namespace sanesym
