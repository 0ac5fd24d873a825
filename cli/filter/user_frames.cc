#include "cli/filter/user_frames.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "cli/filter/scan.h"
#include "core/demangle/demangle.h"
#include "core/elf/symbol_table.h"

namespace sanesym::cli {
namespace {

// A loader moves a file by whole pages, and a fixed program not at all.
bool CanHaveRunAt(const ElfFile& file, uint64_t address, uint64_t runtime) {
  return file.type() == ET_EXEC ? address == runtime : (runtime - address) % kSmallestPage == 0;
}

// Programs often demangle what backtrace_symbols gives them.
bool IsSpelled(std::string_view symbol, std::string_view logged) {
  if (symbol == logged) return true;
  std::string demangled;
  AppendDemangled(symbol, demangled);
  return demangled == logged;
}

// The addresses that the name and offset of a glibc frame may mean. glibc takes its names from the
// dynamic symbols, where a name may come in several versions.
std::vector<uint64_t> AddressesByName(const ElfModule& module, const LoggedFrame& frame) {
  const ElfFile& file = module.elf();
  std::vector<uint64_t> addresses;
  const auto fits = [&](uint64_t start) {
    return CanHaveRunAt(file, start + *frame.name_offset, *frame.runtime) &&
           std::ranges::count(addresses, start + *frame.name_offset) == 0;
  };
  Damage reported_elsewhere;
  const std::optional<SymbolTable> table = FindDynsym(file, reported_elsewhere);
  const auto symbols = table ? SymbolReader::Open(std::array{*table}) : Fail("");
  for (size_t index = 0; symbols && index < symbols->size(); ++index) {
    const RawSymbol symbol = symbols->At(index);
    if (fits(symbol.value) && symbol.region < kUndefinedRegion && symbol.name != kDamagedName &&
        (symbol.size == 0 || *frame.name_offset <= symbol.size) &&
        IsSpelled(symbols->names().Get(symbol.name), frame.name))
      addresses.push_back(symbol.value + *frame.name_offset);
  }
  if (!addresses.empty()) return addresses;
  // A debug file has no dynamic symbols.
  const std::optional<NamedPlace> place = module.Find({frame.name, *frame.name_offset});
  const uint64_t isa_bit = *frame.runtime - WithoutIsaBit(file, ElfAddress(*frame.runtime)).value;
  if (place && fits(place->address.value + isa_bit - *frame.name_offset))
    addresses.push_back(place->address.value + isa_bit);
  return addresses;
}

// `push_back` of `void std::vector<int>::push_back(int&&)`, which all demanglers spell alike. Empty
// if the name is not of such a plain form.
std::string PlainIdentifier(std::string_view logged) {
  std::string shown;
  AppendDemangled(logged, shown);
  std::string outside;
  int depth = 0;
  for (const char c : shown.substr(0, shown.find_first_of("(.[@"))) {
    depth += c == '<' ? 1 : 0;
    if (depth == 0) outside += c;
    depth -= c == '>' ? 1 : 0;
  }
  const std::string last = outside.substr(outside.find_last_of(": ~") + 1);
  const bool is_plain = depth == 0 && !outside.contains("operator") && !outside.ends_with(' ') &&
                        std::ranges::all_of(last, IsIdentifierChar);
  return is_plain ? last : "";
}

// The runtimes leave out prefixes such as `__interceptor_`.
bool HasIdentifier(std::string_view name, std::string_view identifier) {
  for (size_t at = 0; (at = name.find(identifier, at)) != std::string_view::npos; ++at) {
    const size_t end = at + identifier.size();
    if ((at == 0 || name[at - 1] == '_' || !IsIdentifierChar(name[at - 1])) &&
        (end == name.size() || !IsIdentifierChar(name[end])))
      return true;
  }
  return false;
}

// How far the sanitizers move a return address back. 0 where that is no fixed distance.
uint64_t SanitizerStep(const ElfFile& file) {
  if (file.machine() == EM_X86_64 || file.machine() == EM_386) return 1;
  return file.machine() == EM_AARCH64 ? 4 : 0;
}

}  // namespace

void UserFrames::Prepare(std::span<const LoggedFrame> frames) {
  // More files than this would push each other out of the cache before they are asked.
  constexpr size_t kMaxFiles = CacheLimits().least_modules;
  std::map<std::shared_ptr<const ElfModule>, std::vector<ElfAddress>> by_module;
  for (const LoggedFrame& frame : frames) {
    if (!frame.address || frame.is_data) continue;
    const auto module = OpenElfModule(files_.Find(frame).handle());
    if (!module) continue;
    if (by_module.size() == kMaxFiles && !by_module.contains(*module)) break;
    by_module[*module].emplace_back(*frame.address);
  }
  for (const auto& [module, addresses] : by_module) {
    if (addresses.size() > 1) module->Prepare(addresses, {.lines = true});
  }
}

Result<FramePlace> UserFrames::Locate(const LoggedFrame& frame) {
  Previous previous = std::exchange(previous_, {previous_.count + 1, frame.runtime});
  if (frame.number) previous.count = *frame.number;
  const Result<ProgramFile*> found = FileOf(frame, previous);
  SANESYM_TRY(found);
  ProgramFile& file = **found;
  const auto module = file.Open(frame.runtime);
  SANESYM_TRY(module);
  Result<FramePlace> place = InFile(frame, {file, **module}, previous);
  if (place && frame.build_id.empty() && !trust_ && !HasLoggedName(frame, *place))
    return file.Refute("it has another function at a logged address");
  return place;
}

// A static program's frames name no file. Of several programs, the code tells which one ran.
Result<ProgramFile*> UserFrames::FileOf(const LoggedFrame& frame, const Previous& previous) {
  if (!frame.path.empty() || !frame.runtime || files_.given().size() < 2)
    return &files_.Find(frame);
  const ElfAddress address(*frame.runtime);
  // Copies of one program are one module.
  std::set<std::shared_ptr<const ElfModule>> modules;
  std::vector<std::string> candidates;
  std::vector<std::string> fitting;
  for (const std::string& path :
       programs_.empty() ? files_.given() : std::span<const std::string>(programs_)) {
    const auto module = OpenElfModule(files_.FindGiven(path).handle());
    if (!module || !modules.insert(*module).second) continue;
    candidates.push_back(path);
    const ElfFile& elf = (*module)->elf();
    const bool was_interrupted = previous.site == CallSite::kSignalReturn;
    if (IsInCode(elf, WithoutIsaBit(elf, address) - (was_interrupted ? 0 : 1)) &&
        (was_interrupted || ClassifyReturnAddress(**module, address) != CallSite::kNoCall))
      fitting.push_back(path);
  }
  if (!fitting.empty()) candidates = programs_ = std::move(fitting);
  if (candidates.size() > 1)
    return Fail("ambiguous: it may be in {} or {}; pass only one", candidates[0], candidates[1]);
  return candidates.empty() ? &files_.Find(frame) : &files_.FindGiven(candidates.front());
}

Result<FramePlace> UserFrames::InFile(const LoggedFrame& frame, Opened opened,
                                      const Previous& previous) {
  const ElfFile& elf = opened.module.elf();
  const ModuleHandle& handle = opened.file.handle();
  if (frame.is_data) return FramePlace{&handle, ElfAddress(*frame.address), 0, /*is_data=*/true};
  if (frame.producer == LoggedFrame::kSanitizer) return ForSanitizer(frame, opened, previous);
  if (frame.producer == LoggedFrame::kTombstone)
    return FramePlace{&handle, WithoutIsaBit(elf, ElfAddress(*frame.address))};

  if (frame.address) {
    if (elf.type() == ET_EXEC && frame.address != frame.runtime && !trust_)
      return opened.file.Refute("it is linked to a fixed address");
    return ForReturnAddress(frame, opened, ElfAddress(*frame.address), previous);
  }
  if (frame.name_offset) {
    const std::vector<uint64_t> addresses = AddressesByName(opened.module, frame);
    if (addresses.size() > 1) return Fail("several functions have this name");
    if (addresses.size() == 1)
      return ForReturnAddress(frame, opened, ElfAddress(addresses[0]), previous);
    constexpr std::string_view kEvidence = "a logged function is missing or lies elsewhere";
    return trust_ ? Fail("{}", kEvidence) : opened.file.Refute(kEvidence);
  }
  // glibc leaves the offset out if the file was not moved.
  const ElfAddress address(*frame.runtime);
  if (elf.type() == ET_EXEC &&
      (IsInCode(elf, WithoutIsaBit(elf, address) - 1) || !frame.may_be_prose))
    return ForReturnAddress(frame, opened, address, previous);
  if (frame.may_be_prose) return Fail("it is no frame");
  return Fail("the file is position-independent, and the log does not say where it lay");
}

Result<FramePlace> UserFrames::ForReturnAddress(const LoggedFrame& frame, Opened opened,
                                                ElfAddress address, const Previous& previous) {
  const ElfFile& elf = opened.module.elf();
  const FramePlace exact{&opened.file.handle(), WithoutIsaBit(elf, address)};
  const FramePlace call = PlaceOfCall(opened.file.handle(), elf, address);
  CallSite site = ClassifyReturnAddress(opened.module, address);
  if (!IsInCode(elf, call.address) && !IsInCode(elf, exact.address) && !trust_)
    return opened.file.Refute("a logged address is outside its code");
  // A debug file has no code, so there only its name shows a signal's return.
  if (site == CallSite::kUnknown && SymbolStartingAt(exact).starts_with("__restore"))
    site = CallSite::kSignalReturn;
  previous_.site = site == CallSite::kUnknown ? CallSite::kAfterCall : site;
  if (previous.site == CallSite::kSignalReturn) return exact;
  if (site == CallSite::kAfterCall || site == CallSite::kUnknown) {
    // The frame before may have been a signal's return, in a file that is missing.
    if (previous.count != 0 && previous.site == CallSite::kUnknown && frame.name.empty() &&
        !SymbolStartingAt(exact).empty())
      return Fail("it is the start of one function, or a return into the end of the one before");
    return call;
  }
  // With a name, the file has been seen to fit.
  if (site != CallSite::kNoCall || !frame.name.empty() || trust_) return exact;

  // Crash handlers put the interrupted address first, or in place of the signal's return.
  if (previous.site == CallSite::kUnknown || previous.runtime == frame.runtime) {
    FramePlace interrupted = exact;
    interrupted.remark = "no call precedes it: a signal came here, or the file is another build";
    return interrupted;
  }
  previous_.site = CallSite::kUnknown;
  constexpr std::string_view kEvidence = "no call precedes a return address";
  if (previous.count == 1 || frame.may_be_prose)
    return Fail("{}: {}", Describe(Miss::kDoubtfulFile), kEvidence);
  return opened.file.Refute(kEvidence);
}

std::string UserFrames::SymbolStartingAt(const FramePlace& place) const {
  std::string name;
  symbolizer_.Symbolize(*place.module, std::span(&place.address, 1), {.demangle = false},
                        [&](std::span<const Answer> answers) {
                          if (answers.front().symbol_offset == 0) name = answers.front().name;
                        });
  return name;
}

Result<FramePlace> UserFrames::ForSanitizer(const LoggedFrame& frame, Opened opened,
                                            const Previous& previous) {
  const ElfFile& elf = opened.module.elf();
  FramePlace place{&opened.file.handle(), ElfAddress(*frame.address)};
  // Stacks that follow frame pointers may end in any number, so this refutes nothing.
  if (!IsInCode(elf, place.address)) return Fail("the address is outside the file's code");
  const uint64_t step = SanitizerStep(elf);
  previous_.site = CallSite::kAfterCall;
  if (step == 0 || previous.count == 0 || !frame.number) return place;
  previous_.site = ClassifyReturnAddress(opened.module, place.address + step);
  if (previous_.site == CallSite::kSignalReturn || previous.site == CallSite::kSignalReturn) {
    // These two follow no call, so they should not have been moved.
    place.address = place.address + step;
  } else if (previous_.site == CallSite::kNoCall && previous.site != CallSite::kUnknown &&
             frame.build_id.empty() && frame.name.empty() && !trust_) {
    return opened.file.Refute("no call precedes a return address");
  }
  return place;
}

bool UserFrames::HasLoggedName(const LoggedFrame& frame, const FramePlace& place) const {
  // glibc's name has led to the address.
  if (frame.name.empty() || !frame.address) return true;
  const std::string identifier = PlainIdentifier(frame.name);
  bool agrees = true;
  const auto compare = [&](std::span<const Answer> answers) {
    const Answer& answer = answers.front();
    if (answer.miss) return;
    const auto has = [&](std::string_view name) { return HasIdentifier(name, identifier); };
    agrees = identifier.empty() || has(answer.name) || std::ranges::any_of(answer.aliases, has) ||
             std::ranges::any_of(answer.folded, has) ||
             std::ranges::any_of(answer.frames, has, &Frame::function);
    // The offset may count Thumb's bit.
    if (frame.name_offset) agrees &= *frame.name_offset - answer.symbol_offset + 1 <= 2;
  };
  // The sanitizers have named the address as they print it.
  const ElfAddress named =
      frame.producer == LoggedFrame::kSanitizer ? ElfAddress(*frame.address) : place.address;
  symbolizer_.Symbolize(*place.module, std::span(&named, 1), {.lines = true, .aliases = true},
                        compare);
  return agrees;
}

Result<FramePlace> UserFrames::Locate(const MarkupQuestion& question, const MarkupReader& context) {
  const uint64_t back = question.is_return_address() ? 1 : 0;
  const MarkupMapping* mapping = context.MappingAt(question.address - back);
  if (mapping == nullptr) mapping = context.MappingAt(question.address);
  if (mapping == nullptr) return Fail("{}", Describe(Miss::kUnmapped));
  ProgramFile& file =
      files_.Find({.path = mapping->module->name, .build_id = mapping->module->build_id});
  const auto module = OpenElfModule(file.handle());
  SANESYM_TRY(module);
  const ElfFile& elf = (*module)->elf();
  const ElfAddress address(mapping->ToElf(question.address));
  if (question.kind == MarkupQuestion::kData)
    return FramePlace{&file.handle(), address, 0, /*is_data=*/true};
  bool follows_call = question.is_return_address();
  // The sanitizers write no suffix, though they have moved each return address back already.
  if (follows_call && question.suffix == MarkupQuestion::kNoSuffix) {
    const CallSite site = ClassifyReturnAddress(**module, address);
    follows_call = site == CallSite::kAfterCall || site == CallSite::kUnknown;
  }
  if (follows_call) return PlaceOfCall(file.handle(), elf, address);
  return FramePlace{&file.handle(), WithoutIsaBit(elf, address)};
}

}  // namespace sanesym::cli
