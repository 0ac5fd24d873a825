#include "core/demangle/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <gtest/gtest.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "core/demangle/limits.h"

namespace sanesym {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

std::string Full(std::string_view name) {
  std::string text;
  AppendDemangled(name, text);
  return text;
}

std::string Short(std::string_view name) {
  std::string text;
  AppendShortName(name, text);
  return text;
}

std::string Repeat(std::string_view piece, size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

// `S_`, `S0_` and so on.
std::string Substitution(size_t index) {
  std::string digits;
  for (size_t rest = index - 1; index > 0 && (rest > 0 || digits.empty()); rest /= 36)
    digits.insert(0, 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[rest % 36]);
  return "S" + digits + "_";
}

// pair<X, X>, nested. `first` is the number of substitutions before it.
std::string DoublingType(size_t levels, size_t first = 0) {
  std::string type = "4pairI" + Repeat(Substitution(first) + "I", levels) + "iiE";
  for (size_t level = 1; level <= levels; ++level) type += Substitution(first + level) + "E";
  return type;
}

// Each parameter is a tuple of two back-references to the one before.
std::string DoublingDName(size_t levels) {
  return "_D1aFB2iiB2QgQi" + Repeat("B2QiQk", levels) + "Zv";
}

void RunOnSmallStack(std::function<void()> function) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // Sanitizers make this larger by themselves.
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN + (8 << 10)), 0);
  const auto call = [](void* opaque) -> void* {
    (*static_cast<std::function<void()>*>(opaque))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, call, &function), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Demangle, ReadsEachLanguage) {
  for (const auto& [name, text] : Pairs{
           {"_ZN3app4workEi@plt", "app::work(int)@plt"},
           {"_Z1fSt6vectorIiSaIiEE.cold",
            "f(std::vector<int, std::allocator<int> >) [clone .cold]"},
           {"._Z1fv", ".f()"},
           {"_Z1fIiEDTsr1A1xET_", "decltype (A::x) f<int>(int)"},
           {"_Z1fIiEDTsr1AE1xET_", "decltype (A::x) f<int>(int)"},
           {"_Z5twiceITkSt8integraliET_S0_", "int twice<int>(int)"},
           {"_Z4plusITnDaLi5EEii", "int plus<5>(int)"},
           {"_ZNK1acvT_ITk1CiEEv", "a::operator int<int>() const"},
           {"_ZZ4plusITnDaLi5EEiiE1x__12_", "int plus<5>(int)::x"},
           {"_ZZ4plusITnDaLi5EEiiE1x_1", "int plus<5>(int)::x"},
           {"_ZW1m4plusITnDaLi5EEii", "int plus@m<5>(int)"},
           {"___Z1fv_block_invoke", "invocation function for block in f()"},
           {"_GLOBAL__I__Z1fv", "global constructors keyed to f()"},
           {"_GLOBAL__D_main", "global destructors keyed to main"},
           {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
           {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.12", "core::fmt::write"},
           {"_RNvCs1234_5crate4main.llvm.12", "crate::main"},
           {"_RINvC1a1fFG_RL0_hEuKj1f_DNtC1a1Tp1XlEL_E",
            "a::f::<for<'a> fn(&'a u8), 31, dyn a::T<X = i32>>"},
           {"_RNvC1au8gdel_5qa", "a::gödel"},
           {"_D3std5stdio4File5closeMFNeZv.cold", "std.stdio.File.close().cold"},
           {"_D1a1S6__initZ", "initializer for a.S"},
           {"_Dmain", "D main"},
       }) {
    EXPECT_TRUE(LooksMangled(name)) << name;
    EXPECT_EQ(Full(name), text);
  }
}

TEST(Demangle, LeavesOtherNames) {
  using std::string_literals::operator""s;
  for (const std::string& name : {""s, "."s, "i"s, "main"s, "_Z"s, "_Znot"s, "._Znot"s, "_DYNAMIC"s,
                                  "_D3"s, "_RTLD"s, "_GLOBAL__I_"s, "_Z1fvE"s, "_ZN1acvT_IPS0_EEv"s,
                                  "_GLOBAL_OFFSET_TABLE_"s, "_Z1fv\0x"s, "___Zi"s}) {
    EXPECT_EQ(Full(name), name);
    EXPECT_EQ(Short(name), name);
  }
}

TEST(Demangle, Shortens) {
  for (const auto& [name, text] : Pairs{
           {"_ZNSt6vectorIiSaIiEE9push_backERKi@plt", "std::vector::push_back@plt"},
           {"_ZNSt6vectorIiSaIiEED2Ev.cold", "std::vector::~vector [clone .cold]"},
           {"_ZNSsC1Ev", "std::basic_string::basic_string"},
           {"_Z5twiceITkSt8integraliET_S0_", "twice"},
           {"_ZN1altIiEEbT_", "a::operator<"},
           {"_ZNK1acv1bIiEEv", "a::operator b"},
           {"_Z1fB5cxx11v", "f"},
           {"_Z1fIiEDTsr1A1xET_.cold", "f [clone .cold]"},
           {"_ZZ1fIiEvT_ENKUlS0_E0_clES0_", "f::{lambda#2}::operator()"},
           {"_ZThn8_N1aIiE1fEv", "non-virtual thunk to a::f"},
           {"_RINvC1a1fFEhE", "a::f"},
           {"_RNvXC1aINtC1a1VhENtC1a4Drop4drop", "<a::V as a::Drop>::drop"},
           {"_RNCINvC1a1fhE0", "a::f::{closure#0}"},
           {"_ZN1a28_$LT$impl$u20$V$LT$T$GT$$GT$1f17h0123456789abcdefE", "a::<impl V>::f"},
           {"_D1a__T1STiZ1S3putMxFiZv", "a.S.S.put"},
           {"_D1a__T1fVAyaa1_29Z1fFZv", "a.f.f"},
           {"_D1a__T1fVAyaa1_28Z1fFZv", "a.f.f"},
           {"_RINvC1a1fINtC1a1VhEE", "a::f"},
           {"_D1a1S10__postblitMFZv", "a.S.this(this)"},
           {"_D1a__T1fVai41Z1fFZv", "a.f.f"},
           {"_RINvC1a1fKc3e_E", "a::f"},
           {"_ZW1m4plusITnDaLi5EEii", "plus"},
           {"_ZN1aF1fITnDaLi5EEEvv", "a::f"},
           // With a bracket that is never closed, nothing is left out.
           {"_ZN5a$LT$1f17h0123456789abcdefE", "a<::f"},
       }) {
    EXPECT_EQ(Short(name), text) << name;
  }
}

// Without a limit, each of these would take years, or crash.
TEST(Demangle, RefusesRunaways) {
  // Functions whose pack holds the pack of the one around them twice, and prints nothing.
  const std::string silent =
      "_Z1fIJEEv" + Repeat("1aIL_Z1gIJDpT_DpT_EEv", 60) + "DpT_" + Repeat("EE", 60);
  const std::string doubling_parameters =
      "_Z1fIiEv" + Repeat("1aIL_Z1gI1pIT_T_EEv", 60) + "T_" + Repeat("EE", 60);
  for (const std::string& name : {
           "_Z1f" + DoublingType(60),
           "_Z1fDp" + DoublingType(60),
           "_Z1fITnDaLi5EEv" + DoublingType(60, 1),
           "_Z1fIJ" + Repeat("i", 100) + "EEv" + Repeat("DpFT_", 20) + "v" + Repeat("E", 20) +
               "T0_",
           "_Z1fDpDT" + Repeat("pp", 2000) + "fp_E",
           "_ZN1acv" + Repeat("T_I", 60) + "i" + Repeat("E", 60) + "Ev",
           doubling_parameters,
           std::string("_RNvMINtC1a1bFGzzzzzzzzzz_EuEu1f"),
           std::string("_RNvB_1a"),
           DoublingDName(60),
           "_D1a" + Repeat("S1aF", 60),
       }) {
    EXPECT_EQ(Full(name), name);
  }
  EXPECT_LE(Full(silent).size(), demangle::MaxSizeOf(silent));
  EXPECT_EQ(Full(DoublingDName(0)),
            "a(Tuple!(int, int), Tuple!(Tuple!(int, int), Tuple!(int, int)))");
  EXPECT_GT(Full(DoublingDName(6)).size(), 4000);
  EXPECT_GT(Full("_Z1f" + DoublingType(12)).size(), 80'000);
  EXPECT_GT(Full("_Z1fITnDaLi5EEv" + DoublingType(12, 1)).size(), 80'000);
}

// libiberty's printer crashes on these.
TEST(Demangle, SurvivesForeignParametersInLambdas) {
  for (const char* const name :
       {"_ZN1aUlDTsZT_EE_E", "_ZN1aUlTyTyZ1gIiiEvT0_E1bE_E", "_ZTIAT__N1aUlTyPFvvEE_E"}) {
    EXPECT_FALSE(Full(name).empty());
  }
}

std::string ByLibiberty(const std::string& name) {
  char* const text =
      cplus_demangle_v3(name.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
  std::string copy = text == nullptr ? "not valid" : text;
  std::free(text);
  return copy;
}

// For a name with a lambda, which only libiberty writes in braces.
void ExpectLibibertyOnlyIf(bool is_safe, const std::string& name) {
  if (is_safe) {
    EXPECT_EQ(Full(name), ByLibiberty(name)) << name;
  } else {
    EXPECT_FALSE(Full(name).contains("{lambda")) << name;
  }
}

std::string Fill(std::string form, std::string_view part) {
  return form.replace(form.find('#'), 1, part);
}

// The printer moves the types around some lambdas into their signatures, where a template parameter
// means something else. That takes all three of such a lambda, a way to it, and a parameter.
TEST(Demangle, KeepsFromLibibertyOnlyLambdasThatDrawInAParameter) {
  using Forms = std::vector<std::pair<std::string, bool>>;
  // With the third of three parameters, the printer would crash.
  const Forms lambdas = {{"N1aUlTyTyTyPFvvEE_E", true},
                         {"N1aUlTyTyTyPA1_iE_E", true},
                         {"N1aUlTyTyTy1tIT_EE_E", false},
                         {"N1aUlTyTyTyU1qiE_E", false},
                         {"N1aUlPFvvEE_E", false}};
  const Forms ways = {{"#", true},       {"P#", true},     {"PF#vE", true}, {"DTst#E", true},
                      {"N1bcv#E", true}, {"PFv#E", false}, {"1tI#E", false}};
  const Forms wrappers = {{"AT1__#", true},      {"MT1_#", true},     {"Dv_T1__#", true},
                          {"PF#T1_E", true},     {"U1qIT1_E#", true}, {"PDOT1_EF#vE", true},
                          {"PDwT1_EF#vE", true}, {"A1_#", false},     {"M1c#", false},
                          {"PF#iE", false}};
  for (const auto& [lambda, draws_in] : lambdas) {
    for (const auto& [wrapper, has_parameter] : wrappers) {
      for (const auto& [way, is_open] : ways) {
        ExpectLibibertyOnlyIf(!(draws_in && is_open && has_parameter),
                              "_Z1fIiiiEv" + Fill(wrapper, Fill(way, lambda)));
      }
      // The lambda may also come as an argument, of any kind of function.
      for (const char* const function :
           {"_Z1fIiii#Ev", "_ZNK1n1fIiii#EEv", "_ZNrV1n1fIiii#EEv", "_ZNR1n1fIiii#EEv",
            "_ZNO1n1fIiii#EEv", "_ZZ1gvE1fIiii#Ev", "_ZZ1giEd_1fIiii#Ev"}) {
        const std::string start = Fill(function, lambda);
        ExpectLibibertyOnlyIf(!(draws_in && has_parameter), start + Fill(wrapper, "T2_"));
        ExpectLibibertyOnlyIf(true, start + Fill(wrapper, "T_"));
      }
    }
  }
  for (const auto& [form, is_safe] : Forms{
           // A function's name is wrapped around its return type, and shields it from others.
           {"_Z1fIiiiEv1tIL_Z1gIT1_E#vEE", false},
           {"_Z1fIiEvAT__DTL_Z1gIiE#vEE", true},
           {"_Z1fIiEvZ1gIT_EvT_E1x#", true},
           // A conversion's parameter may stand for an argument of any template.
           {"_Z1fIi#EvN1bcvT_EAT__T_", false},
           {"_Z1fIi#EvN1bcviEAT__T_", true},
           // The parameters of another lambda are its own, unless they lie in a function.
           {"_Z1fI#EvN1bUlTyAT__T_E_E", true},
           {"_Z1f#N1bUlTyN1ccvT_EE_E", false},
           {"_Z1f#N1bUlTyZ1gIiEvT_E1xE_E", false},
           {"_Z1f#N1bUlZ1gIiEvT_E1xE_E", true},
           {"_Z1fIJiEEv#N1bUlDTsPT_EEE_E", false},
           {"_Z1fIJiEEv#N1bUlDTszT_EE_E", true},
       })
    ExpectLibibertyOnlyIf(is_safe, Fill(form, lambdas.front().first));
  ExpectLibibertyOnlyIf(true, "_Z1fIiEvZN1aUlTyPFvvEE_clET_E1x");
}

TEST(Demangle, GoesUpToEachLimit) {
  for (const size_t past : {0, 1}) {
    // Five digits give the length.
    const std::string word(demangle::kMaxMangledBytes - 8 + past, 'x');
    const std::string longest = "_Z" + std::to_string(word.size()) + word + "v";
    EXPECT_TRUE(Full(longest) == (past == 0 ? word + "()" : longest));
    // Each `T_I` after a conversion may be parsed twice.
    ExpectLibibertyOnlyIf(past == 0, "_Z1fI1tEvN1aUlvE_EN1bcviE" + Repeat("T_IiE", 8 + past));
  }
  for (const auto& [start, level, end] :
       {std::tuple("_Z1f", "P", "i"), {"_Z1fITnDaLi5EEv", "P", "i"}, {"_RINvC1a1f", "R", "hE"}}) {
    const std::string name = start + Repeat(level, demangle::kMaxNesting + 1) + end;
    EXPECT_TRUE(Full(name) == name) << start;
  }
  const std::string growing = "_Z1fIiEvRT_S1_N1aUlvE_E" + DoublingType(8, 5);
  EXPECT_TRUE(Full(growing) == ByLibiberty(growing));
  // Only a prefix that is asked for in the middle of a name has a low limit.
  const std::string word(30'000, 'x');
  EXPECT_TRUE(Full("_D30000" + word + "1a6__initZ") == "initializer for " + word + ".a");
}

TEST(Demangle, NeedsLittleOfTheCallersStack) {
  const std::vector<std::string> deep = {
      "_Z1f" + Repeat("P", 1000) + "i", "_Z1fITnDaLi5EEv" + Repeat("P", 1000) + "i",
      "_RINvC1a1f" + Repeat("R", 1000) + "hE", "_D1aF" + Repeat("A", 1000) + "iZv"};
  RunOnSmallStack([&] {
    for (const std::string& name : deep) EXPECT_NE(Full(name), name);
  });
}

// Every way to recurse, at the greatest length.
TEST(Demangle, NoNameOverflowsTheStack) {
  const Pairs nestings = {
      {"_Z1f", "P"},       {"_Z1f", "F"},        {"_Z1f", "M"},     {"_Z1f", "1aI"},
      {"_Z1f", "U1a"},     {"_Z1f", "A_"},       {"_Z1f", "N"},     {"_Z", "Z"},
      {"_Z", "GA"},        {"_Z", "Ul"},         {"_Z", "cv"},      {"_Z1fI", "J"},
      {"_Z1fI", "I"},      {"_Z1fI", "LZ"},      {"_Z1fIX", "ng"},  {"_Z1fIX", "il"},
      {"_Z1fIX", "sr"},    {"_Z1fIXil", "di1a"}, {"_ZN1aUl", "Tp"}, {"_ZN1aUl", "Tt"},
      {"_RINvC1a1f", "T"}, {"_R", "I"},          {"_D1a", "A"},     {"_D1a", "F"},
      {"_D1a", "H"},       {"_D1a", "DF"},       {"_D1a", "S1aF"},  {"_D", "__T"},
      {"_D__T1aVi", "A1"}};
  RunOnSmallStack([&] {
    for (const auto& [start, level] : nestings) {
      const std::string name =
          start + Repeat(level, (demangle::kMaxMangledBytes - start.size()) / level.size());
      EXPECT_EQ(Full(name), name) << start << level;
    }
  });
}

TEST(Demangle, ThreadsShareNoMemory) {
  std::vector<std::jthread> threads;
  for (char letter = 'a'; letter < 'i'; ++letter) {
    threads.emplace_back([function = std::string(9, letter)] {
      for (int i = 0; i < 2000; ++i) {
        ASSERT_EQ(Full("_Z9" + function + "v"), function + "()");
        ASSERT_EQ(Full("_D9" + function + "FZv"), function + "()");
      }
    });
  }
}

TEST(DemangleDeathTest, WorksWhileTheProcessExits) {
  const auto exit_with_handler = [] {
    std::atexit([] { _Exit(Full("_Z1fv") == "f()" ? 7 : 1); });
    std::exit(Full("_Z1gv") == "g()" ? 0 : 1);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(exit_with_handler(), testing::ExitedWithCode(7), "");
}

// A `#` in a form stands for one more of the forms. The first has none.
std::string Generate(const std::vector<std::string>& forms, std::string_view form, int depth) {
  std::string text;
  for (const char c : form) {
    if (c != '#') {
      text += c;
    } else {
      const auto choice = rc::gen::resize(100, rc::gen::inRange<size_t>(0, forms.size()));
      text += Generate(forms, forms[depth == 0 ? 0 : *choice], depth - 1);
    }
  }
  return text;
}

// On names that are small enough for it, libiberty alone is the oracle.
void ExpectSameAsLibiberty(char* (*oracle)(const char*, int), std::string_view pattern,
                           const std::vector<std::string>& forms) {
  EXPECT_TRUE(rc::check([&] {
    const std::string name = Generate(forms, pattern, 3);
    char* const text = oracle(name.c_str(), DMGL_PARAMS | DMGL_ANSI);
    RC_PRE(text != nullptr);
    const std::string wanted = text;
    std::free(text);
    RC_ASSERT(Full(name) == wanted);
    RC_ASSERT(Short(name).size() < wanted.size());
  }));
}

// The lambda has a fixed signature, since `sizeof...` in it would crash the oracle.
TEST(Demangle, SpellsCppAsLibiberty) {
  ExpectSameAsLibiberty(cplus_demangle_v3, "_ZN1n1fIcJidEEEv##",
                        {"i", "S_", "S0_", "T_", "DpT0_", "P#", "RK#", "A3_#", "PF##E", "1tI##E",
                         "1tIJ#EJEE", "DTsr1A1xE", "DTsZT0_E", "Z1gvEUlRT_E_", "M1c#"});
}

// Each qualifier and kind of name stands between a function and the arguments of its template.
TEST(Demangle, SpellsRareCppAsLibiberty) {
  const std::vector<std::string> forms = {
      "i",       "T_",        "DpT0_",        "P#",    "Dv4_#",  "U3vec#",      "PDoF#vE",
      "PDxF#vE", "PDw#EFvvE", "PDOLb1EEF#vE", "DF16_", "DTfp_E", "DTsPDpT0_EE", "N1aUt_E"};
  for (const char* const pattern :
       {"_ZNK1n1fIcJidEEEv##", "_ZNrV1n1fIcJidEEEv##", "_ZNR1n1fIcJidEEEv##", "_ZNO1n1fIcJidEEEv##",
        "_ZZ1gvEN1n1fIcJidEEEv##", "_ZZ1giEd_N1n1fIcJidEEEv##", "_ZN1ncvT_IcJidEEE##",
        "_ZN1nv11xIcJidEEEv##"})
    ExpectSameAsLibiberty(cplus_demangle_v3, pattern, forms);
  EXPECT_EQ(Full("_ZN1aIiED1Ev"), "a<int>::~a()");
}

TEST(Demangle, SpellsRustAsLibiberty) {
  ExpectSameAsLibiberty(rust_demangle, "_RINvC1a1f##EC1b",
                        {"h", "B2_", "R#", "QL_#", "P#", "O#", "S#", "A#j4_", "T##E", "FG_UKC#E#",
                         "FK5cdecl#Eu", "DG_NtC1a1Tp1X#EL_", "INtCs1_1a1V#L_Kb1_KpE", "NvMB2_#1m",
                         "NvXs_B2_#B2_1m", "NvY#B2_1m", "NCB2_s_0", "NtB2_u8gdel_5qa", "C2_1x"});
}

TEST(Demangle, SpellsDAsLibiberty) {
  ExpectSameAsLibiberty(
      dlang_demangle, "_D1a1fF##Zv",
      {"i", "A#", "x#", "G3#", "H##", "PF#Z#", "DFNa#Z#", "B2##", "S1a1S", "S1a__T1ST#Vii3Z1S"});
}

}  // namespace
}  // namespace sanesym
