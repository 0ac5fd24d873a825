load("@rules_cc//cc:defs.bzl", "cc_binary")

exports_files(glob(["lookup.*"]))

cc_binary(
    name = "lookup_c",
    srcs = ["lookup.c"],
    deps = ["//:sanesym"],
)

cc_binary(
    name = "lookup_cc",
    srcs = ["lookup.cc"],
    deps = ["//:sanesym"],
)
