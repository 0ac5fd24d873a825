load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "sanitize",
    srcs = [
        "admit.cc",
        "admit.h",
        "audit.cc",
        "same_start.cc",
        "same_start.h",
        "sanitize.cc",
    ],
    hdrs = [
        "audit.h",
        "sanitize.h",
    ],
    visibility = [
        "//bench:__pkg__",
        "//core:__pkg__",
        "//core/index:__pkg__",
        "//core/process:__pkg__",
        "//props:__subpackages__",
    ],
    deps = [
        "//core/base",
    ],
)
