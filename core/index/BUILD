load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "index",
    srcs = [
        "search_tree.cc",
        "symbol_index.cc",
    ],
    hdrs = [
        "search_tree.h",
        "symbol_index.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        "//core/base",
        "//core/sanitize",
    ],
)

cc_library(
    name = "timeline",
    srcs = ["timeline.cc"],
    hdrs = ["timeline.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":index",
        "//core/base",
        "//core/sanitize:sort",
    ],
)
