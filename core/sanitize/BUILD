load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "sanitize",
    srcs = [
        "admit.cc",
        "admit.h",
        "same_start.cc",
        "same_start.h",
        "sanitize.cc",
    ],
    hdrs = ["sanitize.h"],
    visibility = [
        "//bench:__pkg__",
        "//core:__pkg__",
        "//core/index:__pkg__",
        "//core/process:__pkg__",
        "//fuzz:__subpackages__",
        "//props:__subpackages__",
    ],
    deps = [
        ":sort",
        "//core/base",
    ],
)

cc_library(
    name = "sort",
    hdrs = ["sort.h"],
    visibility = ["//core/index:__pkg__"],
    deps = ["//core/base"],
)
