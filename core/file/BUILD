load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "file",
    srcs = [
        "debug_finder.cc",
        "mapped_file.cc",
    ],
    hdrs = [
        "debug_finder.h",
        "mapped_file.h",
    ],
    visibility = [
        "//cli:__pkg__",
        "//core:__pkg__",
        "//core/lines:__pkg__",
    ],
    deps = [
        "//core/base",
        "//core/elf",
    ],
)
