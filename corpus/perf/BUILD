load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "writer",
    srcs = ["writer.cc"],
    hdrs = ["writer.h"],
    deps = [
        "//core/adjust:layout",
        "//core/elf:writer",
        "//core/perf:format",
        "//third_party:zstd",
    ],
)
