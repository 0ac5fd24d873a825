load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "logs",
    srcs = ["backtrace_log.cc"],
    hdrs = ["backtrace_log.h"],
    deps = [
        "//core/base",
        "//corpus:choices",
        "//corpus:debug_image",
    ],
)
