load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//cli:__subpackages__"])

cc_library(
    name = "arguments",
    srcs = ["arguments.cc"],
    hdrs = ["arguments.h"],
    # Parsing a few words needs no speed, and CLI11 is very slow to optimise.
    copts = ["-O1"],
    deps = [
        "//cli/io",
        "//third_party:cli11",
    ],
)

cc_library(
    name = "common",
    srcs = ["open_file.cc"],
    hdrs = [
        "commands.h",
        "open_file.h",
    ],
    deps = [
        ":arguments",
        "//cli/io",
        "//core:version",
        "//core/symbolize",
    ],
)

config_setting(
    name = "clang",
    flag_values = {"@bazel_tools//tools/cpp:compiler": "clang"},
)

cc_binary(
    name = "sanesym",
    srcs = ["main.cc"],
    additional_linker_inputs = ["startup_order.txt"],
    # Loading shared libraries would take longer than most lookups. Sanitizers need them, though.
    linkopts = select({
        "//:sanitized": [],
        "//conditions:default": [
            "-static-pie",
            "-Wno-unused-command-line-argument",
        ],
    }) + select({
        # See tools/order-startup. Only lld takes such a list.
        ":clang": [
            "-fuse-ld=lld",
            "-Wl,--symbol-ordering-file=$(location startup_order.txt),--no-warn-symbol-ordering",
        ],
        "//conditions:default": [],
    }),
    visibility = ["//visibility:public"],
    deps = [
        ":common",
        "//cli/addr2line",
        "//cli/check",
        "//cli/filter",
        "//cli/generate",
        "//cli/index",
        "//cli/io",
        "//cli/jit2elf",
        "//cli/llvm_symbolizer",
        "//cli/lookup",
        "//cli/record",
        "//cli/report",
        "//cli/symbols",
        "//cli/verify",
    ],
)
