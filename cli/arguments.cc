#include "cli/arguments.h"

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/io/output.h"
#include "cli/io/typed_address.h"

namespace sanesym::cli {
namespace {

CLI::Option* AddOption(CLI::App& app, std::string_view names, auto&& target,
                       const std::string& help) {
  CLI::Option* option = app.add_option(std::string(TakeUntil(names, ' ')), target, help);
  return option->type_name(std::string(names));
}

// CLI11 puts `{false}` after a flag that turns something off. The descriptions keep their column.
std::string WithoutMarksOfNegation(std::string help) {
  constexpr std::string_view kMark = "{false}";
  for (size_t at = 0; (at = help.find(kMark, at)) != std::string::npos;) {
    help.erase(at, kMark.size());
    const size_t end = help.find_first_of(" \n", at);
    if (end != std::string::npos && help[end] == ' ') help.insert(end, kMark.size(), ' ');
  }
  return help;
}

struct FixedUsage final : CLI::Formatter {
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return line + '\n';
  }

  std::string line;
};

}  // namespace

Arguments::Arguments(const std::string& command, const std::string& description,
                     const std::string& examples)
    : app_(std::make_unique<CLI::App>(description, command)) {
  app_->footer(examples);
  app_->option_defaults()->take_last();
}

Arguments::~Arguments() = default;

void Arguments::Flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help);
}

void Arguments::Value(const std::string& names, std::string& value, const std::string& help,
                      Presence presence) {
  AddOption(*app_, names, value, help)->required(presence == kRequired);
}

void Arguments::Value(const std::string& names, std::optional<uint64_t>& value,
                      const std::string& help, std::optional<uint64_t> (*parse)(std::string_view)) {
  // CLI11's own conversion takes -1, and reads 010 as octal.
  const CLI::callback_t convert = [&value, parse](const CLI::results_t& words) {
    value = parse == nullptr ? ParseNumber(words.back()) : parse(words.back());
    return value.has_value();
  };
  app_->add_option(names, convert, help)->type_name("N");
}

void Arguments::Choice(const std::string& names, std::string& value,
                       const std::vector<std::string>& choices, const std::string& help) {
  CLI::Validator is_member = CLI::IsMember(choices);
  app_->add_option(names, value, help)
      ->type_name(CLI::detail::join(choices, "|"))
      ->check(is_member.description(""));
}

void Arguments::List(const std::string& names, std::vector<std::string>& values,
                     const std::string& help, Presence presence) {
  CLI::Option* option =
      AddOption(*app_, names, values, help)->required(presence == kRequired)->take_all();
  if (names.starts_with('-')) option->allow_extra_args(false);
}

void Arguments::Version(const std::string& names, const std::string& text) {
  app_->set_version_flag(names, text);
}

void Arguments::Subcommand(const std::string& name, const std::string& summary) {
  app_->add_subcommand(name, summary)->group("Commands");
}

void Arguments::Usage(const std::string& line) {
  const auto formatter = std::make_shared<FixedUsage>();
  formatter->line = line;
  app_->formatter(formatter);
}

std::vector<Arguments::Option> Arguments::Options() const {
  std::vector<Option> options;
  for (const CLI::Option* option : app_->get_options()) {
    const bool takes_value = option->get_items_expected_min() != 0;
    for (const std::string& name : option->get_snames())
      options.push_back({"-" + name, takes_value});
    for (const std::string& name : option->get_lnames())
      options.push_back({"--" + name, takes_value});
  }
  return options;
}

std::optional<ExitStatus> Arguments::Parse(Words words) {
  Output text;
  try {
    app_->parse(std::vector<std::string>(words.rbegin(), words.rend()));
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    text << WithoutMarksOfNegation(app_->help());
  } catch (const CLI::CallForVersion& version) {
    text << version.what() << '\n';
  } catch (const CLI::ParseError& error) {
    return WrongCall(error.what());
  }
  return text.FlushTo(STDOUT_FILENO) ? kDone : kFailed;
}

ExitStatus Arguments::WrongCall(std::string_view message) const {
  Complain(fmt::format("{} (see `{} --help`)", message, app_->get_name()));
  return kWrongCall;
}

}  // namespace sanesym::cli
