#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "cli/commands.h"
#include "cli/io/build_id.h"
#include "cli/io/json.h"
#include "cli/open_file.h"
#include "core/base/text.h"
#include "core/elf/identity.h"
#include "core/file/output_directory.h"
#include "core/saved/cache.h"
#include "core/saved/container.h"
#include "core/saved/save.h"

namespace sanesym::cli {
namespace {

constexpr const char* kExamples =
    R"(Without -o the index goes into the cache, where every command finds it by the file's build ID.
The cache is $SANESYM_INDEX_DIR, or else sanesym/index under $XDG_CACHE_HOME or ~/.cache.

Examples:
  sanesym index vmlinux
  sanesym index ./program -o program.index && sanesym lookup program.index 0x4004da
  sanesym index --list
  sanesym index --remove vmlinux)";

struct IndexOptions {
  std::vector<std::string> files;
  std::string output;
  bool list = false;
  bool remove = false;
  bool all = false;
  bool json = false;
  FileSearch search;
};

// Empty if the options go together.
std::string_view Contradiction(const IndexOptions& options) {
  if (options.list && options.remove) return "give either --list or --remove";
  if (options.all && !options.remove) return "--all needs --remove";
  if (options.output == "-") return "an index is written only to a file";
  if (options.json && !options.list) return "--json needs --list";
  if (!options.output.empty() && (options.list || options.remove || options.files.size() > 1))
    return "-o is for saving one FILE";
  if (options.list || options.all) return options.files.empty() ? "" : "that takes no FILE";
  return options.files.empty() ? "FILE is required" : "";
}

Result<void> PrintLine(std::string_view text) {
  Output out;
  AppendLine(text, out);
  return out.FlushTo(STDOUT_FILENO);
}

Result<std::string> CacheDirectory() {
  std::string directory = saved::CacheDirectory();
  if (directory.empty()) return Fail("there is no cache; set HOME or SANESYM_INDEX_DIR");
  return directory;
}

Result<std::string> PlaceInCache(const ElfFile& file) {
  SANESYM_TRY(CacheDirectory());
  std::string path = saved::PathInCache(BuildId(file));
  if (!path.empty()) return path;
  return Fail("{}, so the cache cannot hold its index; name a file with -o",
              BuildId(file).empty() ? "it has no build ID" : "its build ID is too long");
}

// An index that was made elsewhere is taken as it is.
Result<BigVector<uint8_t>> Make(OpenedElf file, const IndexOptions& options) {
  if (saved::IsIndex(file.mapping.bytes())) {
    BigVector<uint8_t> copy(file.mapping.bytes().begin(), file.mapping.bytes().end());
    SANESYM_TRY(saved::Verify(copy));
    return copy;
  }
  auto module = saved::OpenOriginal(std::move(file), options.search);
  SANESYM_TRY(module);
  if (saved::IsInputOf(**module, options.output))
    return Fail("-o names the file itself, or its debug file");
  const ElfModule* original = module->get();
  // Freeing all that was decoded takes a tenth of the time, and the process is about to end.
  [[maybe_unused]] static const ElfModule* volatile never_freed;
  if (options.files.size() == 1) never_freed = module->release();
  return saved::Save(*original,
                     options.output.empty() ? saved::Purpose::kCache : saved::Purpose::kAnywhere);
}

// What the index at `path` has and its successor lacks, or nothing. It may be the only copy.
std::string_view LostByReplacing(const std::string& path, const saved::Summary& next) {
  const MappedFile index = MappedFile::Open(path).value_or(MappedFile());
  const Result<saved::Summary> old = saved::Summarize(index.bytes());
  if (!old) return {};
  const auto is_whole = [](const saved::Summary& each) {
    return each.has_debug_data && !each.lacks_files && !each.has_damaged_debug_data;
  };
  if (old->has_debug_data && !next.has_debug_data) return "lines";
  if (is_whole(*old) && !is_whole(next)) return "all of the debug data";
  if (old->has_symbol_table && !next.has_symbol_table) return "the symbol table";
  if (!old->is_debug_only && next.is_debug_only) return "the program, not only its debug file";
  return {};
}

// Most such files are inputs: a .dwo, a .dwp or a dwz file.
Result<void> CheckIsNoElfFile(const std::string& path) {
  const Result<OpenedElf> old = OpenElf(path);
  if (!old || saved::IsIndex(old->mapping.bytes())) return {};
  return Fail("{}: -o would replace this ELF file; name another, or remove it first", path);
}

Result<void> SaveOne(const std::string& path, const IndexOptions& options) {
  const auto about_input = []<typename T>(const std::string& input, Result<T> result) {
    if (!result) result.error().message.insert(0, input + ": ");
    return result;
  };
  Result<OpenedElf> file = about_input(path, OpenElf(path));
  SANESYM_TRY(file);
  file->given_path = path;
  const Result<std::string> target =
      options.output.empty() ? about_input(path, PlaceInCache(file->elf)) : options.output;
  SANESYM_TRY(target);
  SANESYM_TRY(CheckIsReplaceable(*target));
  const auto index = about_input(path, Make(std::move(*file), options));
  SANESYM_TRY(index);
  const Result<saved::Summary> summary = about_input(path, saved::Summarize(*index));
  SANESYM_TRY(summary);
  if (!options.output.empty()) {
    SANESYM_TRY(CheckIsNoElfFile(*target));
  } else if (const std::string_view lost = LostByReplacing(*target, *summary); !lost.empty()) {
    return Fail(
        "{}: {} is of this build and has {}, which a new index would not; to replace it, "
        "--remove it first",
        path, *target, lost);
  }
  SANESYM_TRY(WriteFile(*target, *index));
  if (!summary->has_debug_data) PrintNote(path, {"no debug data was found, so there are no lines"});
  if (summary->lacks_files)
    PrintNote(path, {"a .dwo, .dwp or dwz file was not found, so some frames are missing"});
  if (summary->has_damaged_debug_data)
    PrintNote(path, {"the debug data is damaged, so some frames may be missing"});
  return options.output.empty() ? PrintLine(*target) : Result<void>();
}

bool IsBuildId(std::string_view text) { return !ParseBuildId(text).empty(); }

// Only what has the name of an index, since the user may have chosen a folder with other files.
Result<std::vector<std::string>> CachedFiles() {
  const Result<std::string> directory = CacheDirectory();
  SANESYM_TRY(directory);
  std::vector<std::string> paths;
  std::error_code cause;
  for (std::filesystem::directory_iterator entry(*directory, cause), end; !cause && entry != end;
       entry.increment(cause)) {
    const std::filesystem::path& path = entry->path();
    if (path.extension() == saved::kCacheSuffix && IsBuildId(path.stem().native()))
      paths.push_back(path);
  }
  if (cause && cause != std::errc::no_such_file_or_directory)
    return Fail("{}: {}", *directory, cause.message());
  std::ranges::sort(paths);
  return paths;
}

Result<void> List(bool as_json) {
  const Result<std::vector<std::string>> paths = CachedFiles();
  SANESYM_TRY(paths);
  Output out;
  JsonWriter json(out);
  for (const std::string& path : *paths) {
    const Result<MappedFile> file = MappedFile::Open(path);
    const auto summary = file ? saved::Summarize(file->bytes()) : std::unexpected(file.error());
    const std::string id = std::filesystem::path(path).stem();
    const uint64_t size = file ? file->bytes().size() : 0;
    const std::string origin = summary ? summary->path : "";
    std::string problem = summary ? "" : summary.error().message;
    if (summary && summary->writer != saved::ThisWriter())
      problem = "it was written by " + summary->writer;
    if (summary && !saved::Verify(file->bytes())) problem = saved::kDamaged;
    if (!as_json) {
      AppendLine(fmt::format("{} {:>10} {}{}", id, size, origin.empty() ? "-" : origin,
                             problem.empty() ? "" : " (not used: " + problem + ")"),
                 out);
      continue;
    }
    json.BeginObject();
    json.Key("build_id").Text(id);
    json.Key("path").Text(path);
    json.Key("size").Number(size);
    json.Key("file").TextOrNull(origin);
    json.Key("problem").TextOrNull(problem);
    json.EndObject();
    json.EndLine();
  }
  return out.FlushTo(STDOUT_FILENO);
}

Result<void> Unlink(const std::string& path, std::string_view named) {
  std::error_code cause;
  if (std::filesystem::remove(path, cause)) return {};
  if (cause) return Fail("{}: {}", path, cause.message());
  return Fail("{}: the cache has no index of it", named);
}

// `named` is a file, or else a build ID.
Result<void> RemoveOne(std::string named) {
  const Result<std::string> directory = CacheDirectory();
  SANESYM_TRY(directory);
  const Result<OpenedElf> file = OpenElf(named);
  if (file) return Unlink(saved::PathInCache(BuildId(file->elf)), named);
  // A damaged index does not open, but its path tells the ID.
  if (named.starts_with(*directory + '/') && named.ends_with(saved::kCacheSuffix))
    named = std::filesystem::path(named).stem();
  if (!IsBuildId(named)) return Fail("{}: {}", named, file.error().message);
  std::ranges::transform(named, named.begin(), [](unsigned char c) { return tolower(c); });
  return Unlink(saved::PathInCache(named), named);
}

}  // namespace

Result<ExitStatus> RunIndex(Words words) {
  IndexOptions options;
  Arguments arguments("sanesym index",
                      "Saves the answers of an ELF file, so that later questions need no parsing.",
                      kExamples);
  arguments.Value("-o,--output OUT", options.output, "Write this file, and not into the cache");
  arguments.Flag("--list", options.list, "List the cache: build ID, bytes, and the file indexed");
  arguments.Flag("--json", options.json, "With --list: print one JSON object a line");
  arguments.Flag("--remove", options.remove, "Remove the index of each FILE or build ID");
  arguments.Flag("--all", options.all, "With --remove: empty the cache");
  AddFileSearch(arguments, options.search);
  arguments.List("FILE", options.files, "ELF files");
  if (const auto status = arguments.Parse(words)) return *status;
  // As in `-o "$UNSET"`, which must not write to the cache.
  if (std::ranges::find(words, "") != words.end())
    return arguments.WrongCall("an argument is empty");
  if (const std::string_view wrong = Contradiction(options); !wrong.empty())
    return arguments.WrongCall(wrong);
  SANESYM_TRY(CheckDirectories(options.search));

  if (options.list) SANESYM_TRY(List(options.json));
  if (options.all) {
    const Result<std::vector<std::string>> paths = CachedFiles();
    SANESYM_TRY(paths);
    for (const std::string& path : *paths) SANESYM_TRY(Unlink(path, path));
  }
  ExitStatus status = kDone;
  for (const std::string& path : options.files) {
    const Result<void> done = options.remove ? RemoveOne(path) : SaveOne(path, options);
    if (done) continue;
    Complain(done.error().message);
    status = kFailed;
  }
  return status;
}

}  // namespace sanesym::cli
