// The two printed forms of an answer of `lookup`.
#pragma once

#include <span>

#include "cli/io/json.h"
#include "cli/io/names.h"
#include "cli/io/output.h"
#include "core/symbolize/answer.h"

namespace sanesym::cli {

struct AnswerStyle {
  bool json = false;
  bool by_offset = false;
};

class AnswerPrinter {
 public:
  AnswerPrinter(AnswerStyle style, Output& out)
      : style_(style), out_(out), json_(out), escape_kept_(style.json) {}

  void Print(std::span<const Answer> answers);

 private:
  void PrintSymbol(const Answer& answer);
  void PrintText(const Answer& answer);
  void PrintFrames(std::span<const Frame> frames);
  void PrintJson(const Answer& answer);

  AnswerStyle style_;
  Output& out_;
  JsonWriter json_;
  Escaper escape_;
  // For the text that a module has kept.
  Escaper escape_kept_;
};

}  // namespace sanesym::cli
