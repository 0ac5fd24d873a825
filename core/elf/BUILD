load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "elf",
    srcs = [
        "dynamic.cc",
        "elf_file.cc",
        "identity.cc",
        "records.cc",
        "relocate.cc",
        "relocation_table.cc",
        "symbol_table.cc",
    ],
    hdrs = [
        "dynamic.h",
        "elf_file.h",
        "identity.h",
        "outline.h",
        "records.h",
        "relocate.h",
        "relocation_table.h",
        "symbol_table.h",
        "tags.h",
    ],
    visibility = [
        "//cli/filter:__pkg__",
        "//core/adjust:__pkg__",
        "//core/file:__pkg__",
        "//core/go:__pkg__",
        "//core/kernel:__pkg__",
        "//core/lines:__pkg__",
        "//core/module:__pkg__",
        "//core/saved:__pkg__",
        "//core/space:__pkg__",
        "//core/unwind:__pkg__",
        "//fuzz:__subpackages__",
        "//profile:__pkg__",
        "//props:__pkg__",
    ],
    deps = [
        "//core/base",
        "//third_party:libdeflate",
        "//third_party:libelf",
    ],
)

cc_library(
    name = "decompress",
    srcs = ["decompress.cc"],
    hdrs = ["decompress.h"],
    visibility = [
        "//core/file:__pkg__",
        "//core/lines:__pkg__",
        "//core/module:__pkg__",
        "//fuzz:__subpackages__",
        "//profile:__pkg__",
    ],
    deps = [
        "//core/base",
        "//third_party:libdeflate",
        "//third_party:liblzma",
        "//third_party:zstd",
    ],
)

cc_library(
    name = "writer",
    srcs = ["writer.cc"],
    hdrs = ["writer.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//core/base",
        "//third_party:libelf",
    ],
)

cc_test(
    name = "decompress_test",
    srcs = ["decompress_test.cc"],
    copts = ["-O0"],
    deps = [
        ":decompress",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "elf_test",
    size = "small",
    srcs = ["elf_test.cc"],
    copts = ["-O0"],
    deps = [
        ":elf",
        ":writer",
        "//core/base",
        "//third_party:gtest",
    ],
)
