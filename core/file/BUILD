load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "file",
    srcs = [
        "archive.cc",
        "debuginfod.cc",
        "fault_guard.cc",
        "file_finder.cc",
        "identity.cc",
        "mapped_file.cc",
        "opened_elf.cc",
        "other_formats.cc",
    ],
    hdrs = [
        "archive.h",
        "debuginfod.h",
        "fault_guard.h",
        "file_finder.h",
        "identity.h",
        "mapped_file.h",
        "opened_elf.h",
        "other_formats.h",
    ],
    implementation_deps = [
        "//core/elf:decompress",
        "//core/saved:format",
        "//third_party:libelf",
        "//third_party:minizip",
    ],
    visibility = [
        "//cli/filter:__pkg__",
        "//cli/verify:__pkg__",
        "//core:inside",
        "//profile:__subpackages__",
    ],
    deps = [
        ":system",
        "//core/base",
        "//core/elf",
    ],
)

# Thin wrappers of system calls, which know no format.
cc_library(
    name = "system",
    srcs = [
        "descriptor.cc",
        "file_status.cc",
        "spawn.cc",
    ],
    hdrs = [
        "descriptor.h",
        "file_status.h",
        "spawn.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = ["//core/base"],
)

cc_library(
    name = "output_directory",
    srcs = ["output_directory.cc"],
    hdrs = ["output_directory.h"],
    visibility = [
        "//cli:__subpackages__",
        "//corpus:__subpackages__",
        "//props:__subpackages__",
        "//verify:__pkg__",
    ],
    deps = [
        ":system",
        "//core/base",
    ],
)

cc_test(
    name = "file_test",
    size = "small",
    srcs = ["file_test.cc"],
    copts = ["-O0"],
    deps = [
        ":file",
        ":output_directory",
        "//third_party:gtest",
    ],
)
