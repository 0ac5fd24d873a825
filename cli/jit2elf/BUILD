load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")

cc_library(
    name = "jit2elf",
    srcs = ["jit2elf.cc"],
    visibility = ["//cli:__pkg__"],
    deps = [
        "//cli:common",
        "//core/base",
        "//core/file:output_directory",
        "//core/jit:jit_elf",
    ],
)

py_test(
    name = "jit2elf_test",
    srcs = ["jit2elf_test.py"],
    deps = ["//cli/testing"],
)
