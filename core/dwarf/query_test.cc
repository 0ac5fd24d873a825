// The rules of docs/lines.md for an address that several functions or rows claim.
#include <gtest/gtest.h>

#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/dwarf/test_sample.h"

namespace sanesym::dwarf {
namespace {

// A program with code from 0 on, made from statements. Ranges are a start and an end.
//
//   f [LINKAGE/]NAME RANGE [LINE]   a function, and where it is declared
//   rows START LINE ... END         a sequence, in the file that `file NUMBER` last chose
//   language CODE, unnamed          facts of the unit
//   listed RANGE                    what .debug_aranges says of it
//   unit                            starts the next one
//   sym NAME RANGE [1]              a symbol or an alias; with 1 its size is inferred
//   symtab, unwind RANGE            what else vouches for code
//   overlay, rival NAME             code may be another overlay's, which has this symbol
//   own RANGE, foreign RANGE        exceptions to that
class Scene : public Sample {
 public:
  explicit Scene(const std::string& text) {
    code.first = ElfAddress(0);
    std::istringstream statements(text + "; unit");
    for (std::string statement; std::getline(statements, statement, ';');) {
      std::istringstream words(statement);
      std::string verb, name;
      words >> verb;
      if (verb == "f" || verb == "sym" || verb == "rival") words >> name;
      std::vector<uint64_t> numbers;
      for (uint64_t number = 0; words >> number;) numbers.push_back(number);
      if (verb == "rows") AddRows(numbers);
      numbers.resize(3);
      Apply(verb, name, numbers[0], numbers[1], numbers[2]);
    }
  }

  Owner OwnerOf(Extent extent) const override {
    if (Says("own", extent)) return Owner::kThis;
    if (Says("foreign", extent)) return Owner::kOther;
    return facts_.contains("overlay") ? Owner::kEither : Owner::kThis;
  }
  bool HasSymbolTable() const override { return facts_.contains("symtab"); }
  bool HasUnwindEntry(Extent extent) const override { return Says("unwind", extent); }
  bool AnyRival(Extent /*code*/, const std::function<bool(std::string_view)>& test) const override {
    return !rival_.empty() && test(rival_);
  }

 private:
  using Range = std::pair<uint64_t, uint64_t>;

  bool Says(const std::string& verb, Extent extent) const {
    return facts_.contains(verb) &&
           facts_.at(verb) == Range(extent.first.value, extent.last.value + 1);
  }

  void AddRows(const std::vector<uint64_t>& numbers) {
    rows_ += '\x04' + Leb(file_);
    for (size_t i = 0, line = 1; i + 1 < numbers.size(); line = numbers[i + 1], i += 2)
      rows_ += SetAddress(numbers[i]) + '\x03' + Leb(numbers[i + 1] - line) + '\x01';
    rows_ += SetAddress(numbers.back()) + "\0\x01\x01"s;
  }

  void Apply(const std::string& verb, const std::string& name, uint64_t begin, uint64_t end,
             uint64_t extra) {
    if (verb == "f") {
      const size_t slash = name.find('/');
      functions_.push_back({Name(name.substr(slash + 1)), Low(begin), Length(end - begin),
                            Constant(0x3a, 1), Constant(0x3b, extra)});
      if (slash != std::string::npos)
        functions_.back().push_back(LinkageName(name.substr(0, slash)));
    } else if (verb == "listed") {
      (*this)[Section::kAranges] +=
          WithLength("\x02\0"s + Number(Size(Section::kInfo), 4) + Number(8, 6) + Number(begin, 8) +
                     Number(end - begin, 8));
    } else if (verb == "unit") {
      root_.push_back(Lines(AddLines(std::exchange(rows_, {}))));
      Open(std::exchange(root_, {Name("a.c")}));
      for (const Attributes& function : std::exchange(functions_, {})) Add(kFunctionTag, function);
    }
    if (verb == "sym") AddSymbol(name, begin, end, extra != 0);
    if (verb == "language") root_.push_back(Language(begin));
    if (verb == "unnamed") root_.clear();
    if (verb == "file") file_ = begin;
    if (verb == "rival") rival_ = name;
    facts_[verb] = {begin, end};
  }

  Attributes root_ = {Name("a.c")};
  std::vector<Attributes> functions_;
  std::string rows_;
  uint64_t file_ = 1;
  std::string rival_;
  std::map<std::string, Range> facts_;
};

// Each row has statements that follow the common ones, and the frame at `address`.
void Expect(const std::string& common,
            std::initializer_list<std::pair<const char*, std::string>> rows,
            uint64_t address = 32) {
  for (const auto& [statements, frame] : rows) {
    const Scene scene(common + ';' + statements);
    const std::string chain = frame.empty() ? "" : frame + ' ';
    EXPECT_EQ(scene.Chain(address), chain) << common << "; " << statements;
    const Reader reader = scene.MakeReader();
    reader.Pass([&] { EXPECT_EQ(Sample::Chain(reader, address), chain) << statements; });
  }
}

TEST(Query, AFunctionThatDiscardedCodeReachesNeedsSupport) {
  Expect("rows 0 99 17; rows 16 5 48; f work 16 48",
         {
             {"", "work:5"},
             {"symtab", ":5"},
             {"symtab; unwind 16 48", "work:5"},
             {"symtab; unwind 16 49", ":5"},
             {"sym other 16 20", ":5"},
             {"sym work 16 40", "work:5"},
             {"sym work 20 48", "work:5"},
             {"sym other 16 48", "work:5"},
             {"sym other 16 40", "other:5"},
             {"sym other 16 40 1", "work:5"},
             {"sym other 16 40; sym work 16 40", "work:5"},
             {"sym other 12 48", "other:5"},
             {"sym other 16 40; f other.long 16 44; f other.exact 16 40", "other.exact:5"},
             {"rows 0 99 24; sym other 16 40; f other.late 20 40; f other.exact 16 40",
              "other.exact:5"},
         });
  Expect("rows 0 99 16; rows 16 5 48; f work 16 48",
         {{"symtab", "work:5"}, {"sym other 20 40", "work:5"}});
}

TEST(Query, AFunctionAtZeroNeedsItsSymbol) {
  Expect(
      "rows 0 5 48",
      {
          {"f work 0 48", "work:5"},
          {"f work 0 48; f gone 0 40", ""},
          {"f work 0 48; symtab; unwind 0 48", ""},
          {"f work 0 48; sym work 0 40", "work:5"},
          {"f work 0 48; sym work 8 48", ""},
          {"f work 0 48; sym other 0 48", ""},
          {"f work 0 48; sym other 0 48; sym work 0 48", "work:5"},
          {"f work 0 48; sym _Z5otherv 0 48", ""},
          {"f work 0 48; sym MAIN__ 0 48", "work:5"},
          {"f operator() 0 48; sym _Zcl 0 48", "operator():5"},
          {"f operator() 0 48; sym _Zcl 0 40", ""},
          {"f operator() 0 48; sym other 0 48", ""},
          {"f _Zpl/operator+ 0 48; sym _Zcl 0 48", ""},
          {"f operator() 0 48; f operator+ 0 48; sym _Zcl 0 48", ""},
          {"f operator- 0 48; f operator+ 0 48; f _Zcl/operator() 0 48; sym _Zcl 0 48", "_Zcl:5"},
          {"listed 0 48; f operator+ 0 48; unit; rows 0 6 48; f _Zcl/operator() 0 48; sym _Zcl 0 "
           "48",
           "_Zcl:6"},
      });
}

TEST(Query, RowsAtZeroNeedSymbolsThatFitThem) {
  Expect("rows 0 9 16 5 48",
         {
             {"", ""},
             {"sym work 16 48", "work:5"},
             {"sym work 12 48", ""},
             {"sym work 16 40", ""},
             {"sym work 16 50", ""},
             {"sym work 16 50 1", "work:5"},
             {"sym work 16 48; f gone 1 8", ""},
             {"sym work 16 48; f gone 0 0", ""},
             {"sym work 16 48; f gone 0 40", ""},
             {"sym work 16 48; f gone 1 8; rows 16 6 48", "work:6"},
             {"sym work 16 48; rows 16 6 48", "work:6"},
             {"sym work 16 48; rows 0 9 16 7 48", ""},
             {"sym work 16 48; rows 0 9 16 7 48; listed 0 48; unit; rows 16 6 48", "work:6"},
         });
}

TEST(Query, RowsWithoutAFunctionMustAgreeAndBeTheSymbolsOwn) {
  Expect("rows 16 5 48", {
                             {"rows 16 5 48", ":5"},
                             {"rows 16 6 48", ""},
                             {"rows 16 6 48; rows 16 5 48", ""},
                             {"file 2; rows 16 5 48", ""},
                             {"sym work 17 48", ""},
                             {"sym work 17 48; language 32769", "work:5"},
                             {"sym work 16 48; sym twin 16 48", ":5"},
                             {"sym work 16 48; sym twin 16 48; language 32769", "work:5"},
                             {"overlay; sym work 16 48", ""},
                         });
}

TEST(Query, RowsTooManyToCompareGiveNoLine) {
  const std::string unit = Repeat("rows 16 5 48;", kMaxDwarfOverlaps) + "listed 16 48; unit;";
  EXPECT_EQ(Scene(Repeat(unit, 4) + "rows 16 6 48; listed 16 48").Chain(32), "");
}

TEST(Query, RowsThatPerfInjectMisplacedAreRefused) {
  Expect("rows 80 5 128",
         {
             {"unnamed; sym work 16 128", ""},
             {"unnamed; sym work 17 128", "work:5"},
             {"unnamed; sym JS:~f 80 128", ""},
             {"unnamed; sym JS:f* 80 128", "JS:f*:5"},
             {"unnamed; sym ~f 80 128", "~f:5"},
             {"sym JS:~f 16 128", "JS:~f:5"},
         },
         96);
}

TEST(Query, FoldedCodeIsThatOfTheSymbolAndOfTheNearestSequence) {
  Expect("rows 16 5 48; f a 20 48; f b 16 40",
         {{"sym c 16 48", "b:5"}, {"sym a 16 48", "a:5"}, {"sym c 16 48; f c 16 48", "c:5"}});
  Expect("f work 16 48 10", {
                                {"rows 16 9 48; rows 16 11 48; rows 16 10 48", "work:10"},
                                {"rows 16 3 48; rows 16 4 48", ""},
                                {"rows 16 3 48; rows 16 3 48", "work:3"},
                                {"rows 16 3 48; file 2; rows 16 3 48", ""},
                                {"rows 16 3 48; rows 16 4 48; rows 16 20 48", "work:20"},
                                {"rows 16 20 48; file 2; rows 16 11 48", "work:20"},
                                {"rows 16 3 64; rows 16 4 48", "work:4"},
                                {"rows 8 1 16 3 48; rows 16 4 48", "work:4"},
                                {"rows 16 11 47; rows 16 20 48", "work:20"},
                                {"rows 17 11 48; rows 8 20 48", "work:20"},
                                {"rows 8 11 48; rows 8 1 16 3 48", "work:3"},
                                {"rows 0 1 16 11 48; rows 8 1 16 20 48", "work:20"},
                                {"rows 16 11 24 30 48; rows 16 11 24 12 48", "work:12"},
                            });
}

TEST(Query, ListsTheFunctionsOfExactlyThisCode) {
  const auto sharing = [](const std::string& text, uint64_t begin) {
    const Scene scene(text);
    const Reader reader = scene.MakeReader();
    std::string names;
    for (const Frame& frame : reader.FunctionsSharing({ElfAddress(begin), ElfAddress(47)}))
      names += frame.name;
    return names;
  };
  EXPECT_EQ(sharing("rows 16 1 48; rows 8 1 48; f a 16 48; f b 8 48; unit; rows 16 1 48; f c 16 "
                    "40; f d 16 48",
                    16),
            "ad");
  EXPECT_EQ(sharing("rows 16 1 48; f a 16 48", 16), "");
  const std::string full = "rows 16 1 48;" + Repeat("f a 16 48;", kMaxDwarfOverlaps);
  EXPECT_EQ(sharing(full + "unit; rows 16 1 48; f b 16 48", 16).size(), kMaxDwarfOverlaps);
  EXPECT_EQ(sharing("rows 0 1 48; f a 0 48; unit; rows 0 1 48; f b 0 48", 0), "");
}

TEST(Query, AFunctionInAnOverlayNeedsTheNameAndExtentOfOneSymbol) {
  Expect("overlay; f work.entry 16 48; rows 8 1 16 5 64; own 8 64",
         {
             {"", ":5"},
             {"sym work 16 48", "work.entry:5"},
             {"sym work 12 48", "work:5"},
             {"sym work 16 40", "work:5"},
             {"sym work 16 40 1", "work.entry:5"},
             {"sym other 16 48", "other:5"},
             {"sym other 16 48; sym work 16 48", "work.entry:5"},
             {"sym work 16 48; rival work", "work:5"},
             {"sym work 16 48; foreign 16 48", "work:5"},
         });
}

TEST(Query, ASequenceInAnOverlayMustBeTheOnlyOneLeft) {
  Expect("overlay; sym work 16 48; f work 16 48 10; rows 16 11 48",
         {
             {"", "work:11"},
             {"rows 16 31 48", ""},
             {"rows 16 31 48; f other 16 48 24; f third 16 48 50", "work:11"},
             {"rows 16 31 48; f other 16 48 23", ""},
             {"rows 16 31 48; f other 8 48 30", ""},
             {"f other 16 48 10", "work:11"},
             {"rows 16 31 56", "work:11"},
             {"rows 16 31 56; own 16 56", "work:31"},
             {"rows 16 31 56; sym next 48 56; foreign 16 56", "work:11"},
         });
}

TEST(Query, OnlyItsOwnSymbolCompletesTheNameOfALocalCppFunction) {
  for (const int language : {0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x0c}) {
    Expect("rows 16 5 48; f work 16 48; language " + std::to_string(language),
           {{"sym _ZL4workv.cold 16 48", language == 0x0c ? "work:5" : "_ZL4workv:5"}});
  }
  Expect("rows 16 5 48; language 4",
         {
             {"f work 16 48; sym _ZL5otherv 16 48", "work:5"},
             {"f _Z1AC2/A 16 48; sym _Z1AC1 16 48", "_Z1AC2:5"},
             {"f operator() 16 48; sym _Zcl 16 48", "_Zcl:5"},
             {"f operator() 16 48; sym _Zcl 12 48", "operator():5"},
             {"f operator() 16 48; sym _Zcl 16 48; sym _Zpl 16 48", "operator():5"},
             {"f operator() 16 48; sym plain 16 48", "operator():5"},
         });
}

TEST(Query, APassOverOneFileLendsNoUnitToAnother) {
  const Scene first("rows 16 5 48"), second("rows 16 6 48");
  const Reader reader = first.MakeReader();
  std::string chains;
  reader.Pass([&] {
    chains = Sample::Chain(reader, 32);
    chains += second.Chain(32);
  });
  EXPECT_EQ(chains, ":5 :6 ");
}

}  // namespace
}  // namespace sanesym::dwarf
