#include "core/symbolize/symbolizer.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/base/big_vector.h"
#include "core/base/parallel.h"
#include "core/module/list_arena.h"
#include "core/symbolize/sorted_batch.h"

namespace sanesym {
namespace {

// A module for the length of one batch.
struct OpenModuleUse {
  // With `sort`, exactly these addresses must be asked, in this order and by one thread.
  OpenModuleUse(const ModuleHandle& owner, std::span<const ElfAddress> addresses,
                const Query& query, bool sort = false)
      : handle(owner),
        module(owner.Get(query.check_files ? ChangeCheck::kBeforeReading
                                           : ChangeCheck::kAfterReading)) {
    if (module == nullptr || addresses.size() < 2) return;
    if (sort && addresses.size() >= SortedBatch::kLeastAddresses && module->GainsFromOrder(query)) {
      sorted = std::make_shared<SortedBatch>(*module, addresses, query);
    } else {
      module->Prepare(addresses, query);
    }
  }

  const ModuleHandle& handle;
  // Null if it was refused or has changed.
  std::shared_ptr<const Module> module;
  std::shared_ptr<SortedBatch> sorted;
};

// Answers the questions of one call, a run of them at a time. `start(i, answer)` fills in what is
// known of the run's i-th answer before its module is asked.
class Batch {
 public:
  Batch(const Query& query, bool by_offset, const TakeAnswers& take)
      : query_(query), by_offset_(by_offset), take_(take) {}

  void Ask(OpenModuleUse& use, std::span<const ElfAddress> addresses, uint64_t time, auto start) {
    query_.time = time;
    for (size_t done = 0; done < addresses.size();) {
      const auto block =
          addresses.subspan(done, std::min(Module::kMaxBlock, addresses.size() - done));
      Answer blank{.module = &use.handle};
      if (use.module != nullptr) {
        blank.kind = use.module->kind();
        blank.text = &use.module->text();
      } else {
        const std::optional<Refusal>& refusal = use.handle.refusal();
        blank.miss = refusal ? refusal->miss : Miss::kFileChanged;
        blank.reason = refusal ? refusal->reason : Describe(Miss::kFileChanged);
      }
      answers_.assign(block.size(), blank);
      for (size_t i = 0; i < block.size(); ++i) start(done + i, answers_[i]);
      lists_.Clear();
      if (use.module != nullptr) {
        answers_.resize(use.sorted ? use.sorted->Lookup(block, lists_, answers_)
                                   : use.module->Lookup(block, query_, lists_, answers_));
      }
      Explain(use.module.get());
      if (use.module != nullptr && use.module->HasChanged(ChangeCheck::kAfterReading)) {
        use.module = nullptr;
        continue;
      }
      take_(answers_);
      done += answers_.size();
    }
  }

  // For a question that leads to no place in a module.
  void Refuse(Answer answer, Miss miss, const Module* module) {
    answer.miss = miss;
    answer.reason = Describe(miss);
    answers_.assign(1, answer);
    lists_.Clear();
    Explain(module);
    take_(answers_);
  }

  // `use_of` gives the OpenModuleUse of a handle.
  void AskPlaces(std::span<const ModuleAddress> places, auto use_of) {
    std::array<ElfAddress, Module::kMaxBlock> run;
    for (size_t size = 0; !places.empty(); places = places.subspan(std::max<size_t>(size, 1))) {
      const ModuleAddress& first = places.front();
      const std::string_view object =
          first.module == nullptr ? "" : std::string_view(first.module->name());
      size = 0;
      if (first.miss) {
        Refuse({.runtime = first.runtime, .object = object, .module = first.module}, *first.miss,
               nullptr);
        continue;
      }
      for (const ModuleAddress& place : places.first(std::min(places.size(), run.size()))) {
        if (place.miss || place.module != first.module || place.time != first.time) break;
        run[size++] = place.address;
      }
      Ask(use_of(*first.module), std::span(run).first(size), first.time,
          [&](size_t index, Answer& answer) {
            answer.runtime = places[index].runtime;
            answer.offset = places[index].offset;
            answer.object = object;
          });
    }
  }

 private:
  void Explain(const Module* module) {
    for (size_t i = 0; query_.explain && i < answers_.size(); ++i) {
      std::vector<std::string> lines = ExplainSpace(answers_[i]);
      if (module != nullptr)
        std::ranges::move(module->Explain(answers_[i], query_, by_offset_),
                          std::back_inserter(lines));
      std::vector<std::string_view> kept;
      kept.reserve(lines.size());
      for (const std::string& line : lines) kept.emplace_back(lists_.Copy(line));
      answers_[i].explanation = lists_.Copy(kept);
      if (lists_.is_large()) answers_.resize(i + 1);
    }
  }

  static std::vector<std::string> ExplainSpace(const Answer& answer) {
    std::vector<std::string> lines;
    if (!answer.runtime || answer.module == nullptr) return lines;
    for (const auto& [path, refusal, exists] : answer.module->attempts())
      lines.push_back(fmt::format("tried {}: {}", path, refusal.empty() ? "used" : refusal));
    if (const std::optional<ElfAddress> address = answer.elf_address()) {
      lines.push_back(fmt::format("runtime {:#x} - bias {:#x} = address {:#x}",
                                  answer.runtime->value, answer.runtime->value - address->value,
                                  address->value));
    }
    return lines;
  }

  Query query_;
  bool by_offset_;
  const TakeAnswers& take_;
  std::vector<Answer> answers_;
  ListArena lists_;
};

// All places are in one module, or are misses. `first` is the index of the first in its batch.
void AskOneModule(std::span<const ModuleAddress> places, size_t first, const Query& query,
                  const TakeAnswersAt& take) {
  constexpr size_t kPiece = 1024;
  std::vector<ElfAddress> addresses;
  const ModuleHandle* module = nullptr;
  if (places.size() > 1) addresses.reserve(places.size());
  for (const ModuleAddress& place : places) {
    if (place.miss) continue;
    module = place.module;
    if (places.size() > 1) addresses.push_back(place.address);
  }
  std::optional<OpenModuleUse> shared;
  if (module != nullptr) shared.emplace(*module, addresses, query);

  const auto ask = [&](size_t piece) {
    const size_t start = piece * kPiece;
    size_t next = first + start;
    const TakeAnswers take_next = [&](std::span<const Answer> answers) {
      take(std::exchange(next, next + answers.size()), answers);
    };
    std::optional<OpenModuleUse> use = shared;
    Batch(query, /*by_offset=*/false, take_next)
        .AskPlaces(places.subspan(start, std::min(kPiece, places.size() - start)),
                   [&](const ModuleHandle& /*module*/) -> OpenModuleUse& { return *use; });
  };
  ParallelForIfSlow((places.size() + kPiece - 1) / kPiece, std::cref(ask));
}

}  // namespace

Result<std::unique_ptr<const ModuleHandle>> Symbolizer::Open(const std::string& path,
                                                             const ModuleOptions& options) const {
  auto handle = std::make_unique<const ModuleHandle>(
      path, modules_, [this, path, options](std::vector<Attempt>& /*attempts*/) -> FoundModule {
        return OrRefusal(OpenModule(path, options, modules_), {});
      });
  if (const std::optional<Refusal>& refusal = handle->refusal()) return Fail("{}", refusal->reason);
  return handle;
}

void Symbolizer::Symbolize(const ModuleHandle& module, std::span<const ElfAddress> addresses,
                           const Query& query, const TakeAnswers& take) const {
  OpenModuleUse use(module, addresses, query, /*sort=*/true);
  Batch(query, /*by_offset=*/false, take)
      .Ask(use, addresses, query.time,
           [&](size_t index, Answer& answer) { answer.address = addresses[index]; });
}

void Symbolizer::Symbolize(const ModuleHandle& module, std::span<const FileOffset> offsets,
                           const Query& query, const TakeAnswers& take) const {
  std::vector<std::expected<Location, Miss>> locations;
  std::vector<ElfAddress> addresses;
  locations.reserve(offsets.size());
  const Layout no_segments;
  const Layout& layout = module.layout() ? *module.layout() : no_segments;
  for (const FileOffset offset : offsets) {
    if (const auto& location = locations.emplace_back(layout.Locate(offset)))
      addresses.push_back(location->address);
  }
  OpenModuleUse use(module, addresses, query);
  Batch batch(query, /*by_offset=*/true, take);
  std::span<const ElfAddress> rest = addresses;
  for (size_t first = 0, end = 0; first < offsets.size(); first = end + 1) {
    for (end = first; end < offsets.size() && locations[end];) ++end;
    batch.Ask(use, rest.first(end - first), query.time, [&](size_t index, Answer& answer) {
      const Location& location = *locations[first + index];
      answer.address = location.address;
      answer.offset = location.offset;
      answer.in_file = location.in_file;
    });
    rest = rest.subspan(end - first);
    if (end == offsets.size()) break;
    batch.Refuse({.offset = offsets[end], .module = &module}, locations[end].error(),
                 use.module.get());
  }
}

void Symbolizer::Symbolize(const AddressSpace& space, std::span<const RuntimeAddress> addresses,
                           const Query& query, const TakeAnswers& take) const {
  space.Refresh(addresses);
  std::vector<ModuleAddress> located;
  located.reserve(addresses.size());
  for (const RuntimeAddress address : addresses) located.push_back(space.Locate(address));
  Symbolize(located, query, take);
}

void Symbolizer::Symbolize(std::span<const ModuleAddress> addresses, const Query& query,
                           const TakeAnswers& take) const {
  std::unordered_map<const ModuleHandle*, std::vector<ElfAddress>> by_module;
  for (const ModuleAddress& place : addresses) {
    if (!place.miss) by_module[place.module].push_back(place.address);
  }
  std::unordered_map<const ModuleHandle*, OpenModuleUse> uses;

  Batch batch(query, /*by_offset=*/false, take);
  batch.AskPlaces(addresses, [&](const ModuleHandle& module) -> OpenModuleUse& {
    return uses.try_emplace(&module, module, by_module.at(&module), query, /*sort=*/true)
        .first->second;
  });
}

void Symbolizer::SymbolizeSorted(const AddressSpace& space,
                                 std::span<const RuntimeAddress> addresses, const Query& query,
                                 const TakeAnswersAt& take) const {
  const size_t count = addresses.size();
  if (count == 1) {
    const ModuleAddress place = space.Locate(addresses.front());
    return AskOneModule({&place, 1}, 0, query, take);
  }
  // Locating an address opens its file, so a small batch is worth slices too.
  constexpr size_t kMostSlices = 64;
  const size_t slices = std::min((count + 3) / 4, kMostSlices);
  BigVector<ModuleAddress> places(count);
  ParallelForIfSlow(slices, [&](size_t slice) {
    const size_t end = count * (slice + 1) / slices;
    for (size_t i = count * slice / slices; i < end; ++i) places[i] = space.Locate(addresses[i]);
  });

  std::vector<size_t> starts{0};
  const ModuleHandle* latest = nullptr;
  for (size_t i = 0; i < count; ++i) {
    if (places[i].miss || places[i].module == latest) continue;
    if (latest != nullptr) starts.push_back(i);
    latest = places[i].module;
  }
  starts.push_back(count);
  ParallelForIfSlow(starts.size() - 1, [&](size_t part) {
    const size_t first = starts[part];
    AskOneModule(std::span(places).subspan(first, starts[part + 1] - first), first, query, take);
  });
}

}  // namespace sanesym
