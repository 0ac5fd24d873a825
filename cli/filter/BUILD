load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")

cc_library(
    name = "filter",
    srcs = ["filter.cc"],
    visibility = ["//cli:__pkg__"],
    deps = [
        ":log_filter",
        "//cli:common",
        "//cli/io",
        "//core/file",
    ],
)

# Text in, values out.
cc_library(
    name = "syntax",
    srcs = [
        "frame_syntax.cc",
        "markup.cc",
        "oops_syntax.cc",
    ],
    hdrs = [
        "frame_syntax.h",
        "markup.h",
        "oops_syntax.h",
        "scan.h",
    ],
    visibility = ["//cli/llvm_symbolizer:__pkg__"],
    deps = ["//cli/io"],
)

cc_library(
    name = "log_filter",
    srcs = [
        "call_site.cc",
        "kernel_frames.cc",
        "log_filter.cc",
        "module_tree.cc",
        "program_files.cc",
        "user_frames.cc",
    ],
    hdrs = [
        "call_site.h",
        "frame_place.h",
        "kernel_frames.h",
        "log_filter.h",
        "module_tree.h",
        "program_files.h",
        "user_frames.h",
    ],
    visibility = [
        "//fuzz:__pkg__",
        "//props:__subpackages__",
    ],
    deps = [
        ":syntax",
        "//cli/io",
        "//core/demangle",
        "//core/elf",
        "//core/file",
        "//core/kernel:banner",
        "//core/module",
        "//core/space",
        "//core/symbolize",
        "//core/unwind",
    ],
)

[
    py_test(
        name = source.removesuffix(".py"),
        srcs = [source],
        deps = ["//cli/testing"],
    )
    for source in glob(["*_test.py"])
]
